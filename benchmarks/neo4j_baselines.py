"""What a Cypher user would write in place of denograph's push and queries."""

import time
from collections.abc import Callable, Iterator
from itertools import batched, chain
from typing import Any

import neo4j
import numpy as np
import pyarrow as pa

from denograph.graph.exports.neo4j_rows import Neo4jRows
from denograph.graph.stores.neo4j import cypher
from denograph.graph.stores.neo4j.schema import NODE_PROPERTIES, RELATIONSHIPS

UNWIND_BATCH_SIZE = 10_000
MERGE_SAMPLE_SIZE = 1500
_MATCH_PHRASE = "MATCH (a:DenoPhrase {id: $id})"
DENOTATION_QUERY = f"{_MATCH_PHRASE}-[:DENOTES]->(image) RETURN collect(image.id)"
_NPMI = "log($n * shared / a.count / b.count) / log($n / shared)"
NPMI_QUERY = (
    f"{_MATCH_PHRASE}-[:DENOTES]->(image)<-[:DENOTES]-(b:DenoPhrase {{id: $other}}) "
    f"WITH a, b, count(image) AS shared RETURN {_NPMI}"
)
RELATED_QUERY = (
    f"{_MATCH_PHRASE}-[:DENOTES]->(image)<-[:DENOTES]-(b) WITH a, b, count(image) AS shared "
    f"WHERE b.count >= 10 AND b.kind = a.kind RETURN b.text, {_NPMI} AS npmi "
    "ORDER BY npmi DESC LIMIT 10"
)


def _iterate_rows(source: Neo4jRows, name: str, step: int = 1) -> Iterator[dict[str, Any]]:
    """Yield every `step`th row of a label or relationship type, as a flat mapping."""
    for batch in source.iterate_batches(name):
        table = pa.table(batch).flatten()
        table = table.rename_columns([key.rpartition(".")[2] for key in table.column_names])
        yield from table.take(np.arange(0, len(table), step)).to_pylist()


def _build_statement(name: str, verb: str) -> str:
    """Build a statement that writes `row` with `verb`, which is CREATE or MERGE."""
    if name in NODE_PROPERTIES:
        return f"{verb} (n:{name} {{uid: row.uid}}) SET n += row, n.version = 'baseline'"
    start, end, keys, _ = RELATIONSHIPS[name]
    return (
        f"MATCH (a:{start} {{uid: row.start}}) MATCH (b:{end} {{uid: row.end}}) "
        f"{verb} (a)-[r:{name}]->(b)" + "".join(f" SET r.{key} = row.{key}" for key in keys)
    )


def write_in_unwind_batches(session: neo4j.Session, source: Neo4jRows) -> None:
    """Create the indexes of a push, and then its rows in plain `UNWIND` batches."""
    for statement in cypher.SCHEMA_STATEMENTS.values():
        session.run(statement).consume()
    for name in chain(NODE_PROPERTIES, RELATIONSHIPS):
        statement = f"UNWIND $rows AS row {_build_statement(name, 'CREATE')}"
        for rows in batched(_iterate_rows(source, name), UNWIND_BATCH_SIZE, strict=False):
            session.run(statement, rows=rows).consume()


def estimate_merge_seconds(session: neo4j.Session, source: Neo4jRows) -> float:
    """Extrapolate the time of one MERGE per row from a sample of each row type.

    This favours the baseline, because the sampled nodes have few relationships to search.
    """
    total_seconds = 0.0
    for name, row_count in source.header.sizes.items():
        rows = list(_iterate_rows(source, name, max(1, row_count // MERGE_SAMPLE_SIZE)))
        if name in RELATIONSHIPS:
            for label, column in zip(RELATIONSHIPS[name][:2], ("start", "end"), strict=True):
                statement = f"UNWIND $uids AS u MERGE (:{label} {{uid: u}})"
                session.run(statement, uids=list({row[column] for row in rows})).consume()
        statement = f"WITH $row AS row {_build_statement(name, 'MERGE')}"
        warmup_rows, timed_rows = rows[: len(rows) // 3], rows[len(rows) // 3 :]
        for row in warmup_rows:
            session.run(statement, row=row).consume()
        start_time = time.perf_counter()
        for row in timed_rows:
            session.run(statement, row=row).consume()
        total_seconds += (time.perf_counter() - start_time) / len(timed_rows) * row_count
    return total_seconds


def create_query_job(session: neo4j.Session, query: str, **parameters: Any) -> Callable[[], object]:
    return lambda: session.run(query, parameters).values()
