import logging
import socket
import threading
from contextlib import ExitStack

import pytest

import denograph
from tests.api.cli.helpers import run_python
from tests.graph.stores.neo4j.helpers import CAT_CAPTIONS
from tests.neo4j_server import find_free_port


def test_each_connection_error_is_one_line_without_the_password(neo4j_server, tmp_path):
    scheme, host = neo4j_server.uri.split("://")
    user = neo4j_server.environment["NEO4J_USERNAME"]
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        expected_messages = {
            f"{scheme}://{user}:s3cret@{host}": "refused the user name or password",
            f"{neo4j_server.uri}/absent": "has no database 'absent'",
            f"neo4j://u:s3cret@127.0.0.1:{find_free_port()}": "cannot reach",
            f"bolt://u:s3cret@127.0.0.1:{unresponsive_server.getsockname()[1]}": "cannot reach",
            "http://u:s3cret@127.0.0.1": "not a Neo4j scheme",
            "neo4j://u:s3cret": "is written",
            "neo4j://127.0.0.1?password=s3cret": "is written",
        }
        if neo4j_server.is_local:
            expected_messages[f"bolt+s://u:s3cret@{host}"] = "TLS"
        for address, message in expected_messages.items():
            result = run_python(
                "-m", "denograph", "build", tmp_path / "never-read.csv", "-o", address
            )
            assert result.returncode == 1 and result.stderr.count("\n") == 1, result.stderr
            assert message in result.stderr and "s3cret" not in result.stderr
    # The address is in the position of another argument.
    for arguments in ["info", "x"], ["build", "-o", tmp_path / "g"]:
        result = run_python("-m", "denograph", *arguments, "neo4j://u:s3cret word@127.0.0.1")
        assert result.returncode and "s3cret" not in result.stderr


def test_the_password_is_in_no_log_or_node(neo4j_server, neo4j_graph_name, caplog):
    caplog.set_level(logging.DEBUG)
    user = neo4j_server.environment["NEO4J_USERNAME"]
    address = neo4j_server.uri.replace("://", f"://{user}:{neo4j_server.password}@")
    graph = denograph.build(CAT_CAPTIONS, address, name=neo4j_graph_name)
    header = neo4j_server.run_statement(
        "MATCH (v:DenoVersion {name: $name}) RETURN v.header", name=neo4j_graph_name
    )
    assert "LOGON" in caplog.text and neo4j_server.password not in f"{caplog.text}{graph!r}{header}"


def test_an_open_graph_reconnects_after_a_server_restart(
    neo4j_server, neo4j_graph_name, tiny_graph
):
    if not neo4j_server.is_local:
        pytest.skip("needs a server that may be restarted")
    graph = denograph.push(tiny_graph, name=neo4j_graph_name)
    neo4j_server.kill()
    (restart_timer := threading.Timer(1, neo4j_server.start)).start()
    try:
        assert graph.denotation("dog run") == {"a", "b"}
    finally:
        restart_timer.join()


def test_an_unreachable_cluster_member_is_skipped(
    neo4j_server, tiny_graph, push_to_neo4j, monkeypatch
):
    if not neo4j_server.is_local:
        pytest.skip("needs a server on loopback")
    name, port = push_to_neo4j(tiny_graph).store.name, int(neo4j_server.uri.rpartition(":")[2])
    with ExitStack() as stack:
        # A listener with a full backlog drops connection attempts, as a dead host does.
        dead_member = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        stack.enter_context(socket.create_connection(dead_member.getsockname()))
        resolve = socket.getaddrinfo

        def resolve_to_both_members(host, requested_port, *arguments, **options):
            ports = [dead_member.getsockname()[1], port] if host == "localhost" else [port]
            return [
                entry
                for member_port in ports
                for entry in resolve("127.0.0.1", member_port, *arguments, **options)
            ]

        monkeypatch.setattr(socket, "getaddrinfo", resolve_to_both_members)
        with denograph.open(f"neo4j://localhost:{port}", name) as graph:
            assert graph.denotation("dog run") == {"a", "b"}
