import subprocess
import sys
import threading

import pytest

import denograph
from denograph import StoreError
from denograph.graph.exports import neo4j_push
from denograph.graph.stores.neo4j import connection, cypher, versions
from denograph.graph.stores.neo4j.connection import Neo4jConnection
from denograph.graph.validation import validate_graph
from tests.api.cli.helpers import run_python
from tests.graph.stores.neo4j.helpers import (
    CAT_CAPTIONS,
    has_only_a_valid_current_version,
    list_version_states,
)


def call_before_step(monkeypatch, step_number, callback):
    """Make the next push call `callback` once, before it writes step `step_number`."""
    write_step = neo4j_push._VersionWriter._write_step

    def write_step_with_callback(self, step):
        if step.number == step_number:
            monkeypatch.undo()
            callback()
        write_step(self, step)

    monkeypatch.setattr(neo4j_push._VersionWriter, "_write_step", write_step_with_callback)


def raise_keyboard_interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("step_number", [0, 3, 7])
def test_a_failed_push_keeps_the_old_graph_and_the_next_push_cleans_up(
    neo4j_server, neo4j_graph_name, tiny_graph, monkeypatch, step_number
):
    denograph.build(CAT_CAPTIONS, neo4j_server.uri, name=neo4j_graph_name).close()
    call_before_step(monkeypatch, step_number, raise_keyboard_interrupt)
    with pytest.raises(KeyboardInterrupt):
        denograph.push(tiny_graph, name=neo4j_graph_name)
    assert list_version_states(neo4j_graph_name) == ["unfinished", "whole"]
    assert denograph.open(neo4j_server.uri, neo4j_graph_name).denotation("animal") == {"x", "y"}
    assert denograph.build(CAT_CAPTIONS[:1], neo4j_server.uri, name=neo4j_graph_name).denotation(
        "animal"
    ) == {"x"}
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)


def test_a_killed_push_resumes(neo4j_server, neo4j_graph_name, sample_graph):
    command = ["-m", "denograph", "neo4j", "push", sample_graph.address, "--name", neo4j_graph_name]
    process = subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL)
    statement = "MATCH (v:DenoVersion {name: $name}) WHERE v.step > 0 RETURN v.version"
    while not (started_versions := neo4j_server.run_statement(statement, name=neo4j_graph_name)):
        assert process.poll() is None
    process.kill()
    process.wait()
    with pytest.raises(StoreError, match="is incomplete"):
        denograph.open(neo4j_server.uri, neo4j_graph_name)
    assert run_python(*command).returncode == 0
    assert neo4j_server.run_statement(statement, name=neo4j_graph_name) == started_versions
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)


def test_a_retried_transaction_writes_once(neo4j_server, neo4j_graph_name, tiny_graph, monkeypatch):
    execute_write = Neo4jConnection.execute_write

    def execute_write_twice(self, work):
        execute_write(self, work)
        return execute_write(self, work)

    monkeypatch.setattr(Neo4jConnection, "execute_write", execute_write_twice)
    for _ in range(2):
        denograph.push(tiny_graph, name=neo4j_graph_name).close()
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)


def test_the_later_of_two_concurrent_pushes_supersedes_the_earlier(
    neo4j_server, neo4j_graph_name, tiny_graph, monkeypatch
):
    call_before_step(
        monkeypatch,
        4,
        lambda: denograph.build(CAT_CAPTIONS, neo4j_server.uri, name=neo4j_graph_name).close(),
    )
    with pytest.raises(StoreError, match="another push"):
        denograph.push(tiny_graph, name=neo4j_graph_name)
    assert denograph.open(neo4j_server.uri, neo4j_graph_name).image_ids() == ["x", "y"]
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)


def test_a_server_killed_during_a_push_keeps_the_old_graph_and_user_data(
    neo4j_server, neo4j_graph_name, tiny_graph, sample_graph, monkeypatch
):
    if not neo4j_server.is_local:
        pytest.skip("needs a server that may be killed")
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    neo4j_server.run_statement("CREATE (:Note {about: $name})", name=neo4j_graph_name)
    call_before_step(monkeypatch, 5, threading.Timer(0.01, neo4j_server.kill).start)
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="cannot reach"):
            patch.setattr(connection, "RETRY_TIMEOUT_SECONDS", 1)
            denograph.push(sample_graph, name=neo4j_graph_name)
    finally:
        neo4j_server.kill()
        neo4j_server.start()
    assert list_version_states(neo4j_graph_name) == ["unfinished", "whole"]
    with denograph.open(neo4j_server.uri, neo4j_graph_name) as old_graph:
        validate_graph(old_graph)
        assert old_graph.manifest == tiny_graph.manifest
    assert denograph.push(sample_graph, name=neo4j_graph_name).manifest == sample_graph.manifest
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)
    statement = "MATCH (n:Note {about: $name}) DELETE n RETURN count(*)"
    assert neo4j_server.run_statement(statement, name=neo4j_graph_name) == [[1]]


def test_only_missing_indexes_are_created(neo4j_server, neo4j_graph_name, tiny_graph, caplog):
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    neo4j_server.run_statement("DROP INDEX DenoWord_id")
    caplog.set_level("DEBUG", "neo4j")
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    statements = cypher.SCHEMA_STATEMENTS
    assert [key for key in statements if statements[key] in caplog.text] == [
        ("DenoWord", "id", False)
    ]


def test_a_version_gets_unused_uids(neo4j_server, neo4j_graph_name, tiny_graph, monkeypatch):
    random_numbers = iter([7, 7, 8])
    monkeypatch.setattr(versions.secrets, "randbits", lambda _: next(random_numbers))
    for _ in range(2):
        denograph.push(tiny_graph, name=neo4j_graph_name).close()
    statement = "MATCH (v:DenoVersion {name: $name}) RETURN v.base"
    assert neo4j_server.run_statement(statement, name=neo4j_graph_name) == [[8 << 32]]
