"""Time a push, a pull, queries and a drop on a new Neo4j server, beside plain Cypher."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import neo4j
import numpy as np
import psutil
import typer

import denograph
from benchmarks import neo4j_baselines as baselines
from benchmarks.timing import measure_median_times, time_call
from denograph.graph.exports.neo4j_rows import Neo4jRows
from denograph.graph.exports.tables import ExportScope
from tests.api.service.conftest import start_server
from tests.neo4j_server import HEAP_SIZE, PAGE_CACHE_SIZE, VERSION, create_local_server

GRAPH_NAME = "benchmark"
GRAPH_ADDRESS = f"neo4j://#{GRAPH_NAME}"
CLIENT_COUNT = 64


def measure_command(*arguments: object) -> tuple[float, str]:
    """Run `denograph neo4j`, and return its seconds and a summary of its time and peak memory.

    The memory excludes mapped files, which the operating system can evict.
    """
    start_time, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "denograph", "neo4j", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
    )
    while process.poll() is None:
        memory = process.memory_info()
        peak_bytes = max(peak_bytes, memory.rss - memory.shared)
        time.sleep(0.02)
    assert process.returncode == 0
    seconds = time.perf_counter() - start_time
    return seconds, f"{seconds:.1f} s, {peak_bytes / 1e6:.0f} MB"


@contextmanager
def open_new_database() -> Iterator[neo4j.Session]:
    """Start an empty server, make it the default, and yield a session."""
    with create_local_server() as server:
        server.start()
        os.environ.update(server.environment)
        driver = neo4j.GraphDatabase.driver(server.uri, auth=(server.user, server.password))
        with driver, driver.session(database="neo4j") as session:
            yield session


def compare_queries(graph: denograph.Graph, session: neo4j.Session) -> None:
    """Time each query once for each of the 100 most frequent phrases. The first 40 warm up."""
    phrases = graph.phrases()[:100]
    random.Random(0).shuffle(phrases)
    other = graph.phrase("dog")
    queries = {
        "denotation": (
            lambda phrase: list(graph.denotation(phrase.text)),
            baselines.DENOTATION_QUERY,
        ),
        "npmi": (lambda phrase: graph.npmi(phrase.text, "dog"), baselines.NPMI_QUERY),
        "related": (lambda phrase: graph.related(phrase.text), baselines.RELATED_QUERY),
    }
    constants = {"other": other.id, "n": float(graph.manifest.images)}
    for name, (run_query, statement) in queries.items():
        rounds = [
            (
                partial(run_query, phrase),
                baselines.create_query_job(session, statement, id=phrase.id, **constants),
            )
            for phrase in phrases
        ]
        measure_median_times(rounds[:40])
        times = np.array([[1000 * time_call(job)[0] for job in jobs] for jobs in rounds[40:]])
        for statistic in np.median, np.mean:
            own_ms, cypher_ms = statistic(times, axis=0)
            print(
                f"  {name}, {statistic.__name__}: {own_ms:.1f} ms, Cypher {cypher_ms:.1f} ms: "
                f"{cypher_ms / own_ms:.1f} times"
            )


def count_http_statuses(graph: denograph.Graph, seconds: int) -> Counter[int]:
    """Serve the graph from Neo4j to `CLIENT_COUNT` clients, and count the responses by status."""
    texts = [phrase.text for phrase in graph.phrases(min_images=10)]

    def run_client(url: str, deadline: float, seed: int) -> Counter[int]:
        rng, statuses = random.Random(seed), Counter[int]()
        with httpx.Client(base_url=f"{url}v1/", timeout=60) as client:
            while time.monotonic() < deadline:
                route = rng.choice(["phrase", "denotation", "related", "children", "npmi"])
                keys = ["a", "b"] if route == "npmi" else ["phrase"]
                response = client.get(route, params={key: rng.choice(texts) for key in keys})
                statuses[response.status_code] += 1
        return statuses

    with start_server(GRAPH_ADDRESS) as (url, _), ThreadPoolExecutor(CLIENT_COUNT) as executor:
        client = partial(run_client, url, time.monotonic() + seconds)
        return sum(executor.map(client, range(CLIENT_COUNT)), Counter())


def read_arrow_files(directory: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in directory.glob("*/*.arrow")}


def main(directory: Path, http_seconds: int = 60) -> None:
    graph = denograph.open(directory)
    print(f"{graph} on Neo4j {VERSION}, heap {HEAP_SIZE}, page cache {PAGE_CACHE_SIZE}")
    with open_new_database() as session, tempfile.TemporaryDirectory() as pull_directory:
        push_seconds, summary = measure_command("push", directory, "--name", GRAPH_NAME)
        print(f"  push: {summary}")
        print(f"  pull: {measure_command('pull', GRAPH_NAME, '-o', pull_directory)[1]}")
        print(
            "  equal files:", read_arrow_files(directory) == read_arrow_files(Path(pull_directory))
        )
        with denograph.open(GRAPH_ADDRESS) as remote_graph:
            compare_queries(remote_graph, session)
        print(f"  HTTP responses by status: {dict(count_http_statuses(graph, http_seconds))}")
        ranking_seconds, rows = time_call(
            lambda: Neo4jRows(ExportScope.from_store(graph.store), disable_progress=True)
        )
        print(
            f"  {rows.header.node_count:,} nodes, {rows.header.relationship_count:,} relationships"
        )
        print(f"  ranking, which only the push's time includes: {ranking_seconds:.1f} s")
        seconds = baselines.estimate_merge_seconds(session, rows)
        print(f"  one MERGE per row: {seconds:.0f} s, {seconds / push_seconds:.1f} times the push")
        print(f"  drop: {measure_command('drop', GRAPH_NAME)[1]}")
    with open_new_database() as session:
        seconds, _ = time_call(lambda: baselines.write_in_unwind_batches(session, rows))
        print(f"  plain UNWIND: {seconds:.1f} s, {seconds / push_seconds:.2f} times the push")


if __name__ == "__main__":
    typer.run(main)
