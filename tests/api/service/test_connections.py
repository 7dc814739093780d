"""A real server closes stalled connections, and only those."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.api.service.conftest import CLIENT_TIMEOUT
from tests.api.service.overload import (
    EXPENSIVE_PAIRS,
    EXPENSIVE_QUERY,
    encode_request,
    open_connection,
    send_requests,
    wait_until,
)


def is_open(server, connection):
    server_sockets = psutil.Process(server.pid).net_connections()
    return any(entry.raddr == connection.getsockname() for entry in server_sockets)


def test_stalled_connections_are_closed(high_budget_server):
    url, server = high_budget_server
    post = encode_request("/v1/npmi", EXPENSIVE_PAIRS[:1])
    # What each client sends at once, and what it then sends every 0.1 s.
    clients = {
        "no request": (b"", b""),
        "slow headers": (b"GET /v1/health HTTP/1.1\r\nX-Slow: ", b"a"),
        "blank lines after a request": (encode_request("/v1/health"), b"\r\n"),
        "no body": (post[: post.index(b"{")], b""),
        "slow body": (post[:-1500], b" "),
        "slow rejected body": (post[:-1500].replace(b"localhost", b"other.invalid"), b" "),
        "no reader": (encode_request("/static/swagger-ui-bundle.js") * 30, b""),
    }

    def stall_until_closed(name):
        initial_bytes, repeated_bytes = clients[name]
        with open_connection(url) as connection:
            connection.sendall(initial_bytes)
            wait_until(lambda: is_open(server, connection))

            def is_closed():
                with suppress(ConnectionError):
                    connection.sendall(repeated_bytes)
                time.sleep(0.1)
                return not is_open(server, connection)

            wait_until(is_closed)

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(stall_until_closed, clients))


def test_a_slow_but_steady_upload_and_a_slow_response_are_not_stalls(high_budget_server):
    url, server = high_budget_server

    def generate_body():
        for _ in range(8):
            yield b" " * 20_000
            time.sleep(CLIENT_TIMEOUT / 5)
        yield b'{"items": []}'

    with send_requests(url, server, encode_request(EXPENSIVE_QUERY), 1) as (waiting_connection,):
        headers = {"Content-Type": "application/json"}
        response = httpx.post(f"{url}v1/npmi", content=generate_body(), headers=headers)
        assert response.json()["results"] == []
        assert is_open(server, waiting_connection)


def test_oversized_headers_are_rejected(high_budget_server):
    url, _ = high_budget_server
    with open_connection(url) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET / HTTP/1.1\r\nX-Long: ")
        for _ in range(32):
            connection.sendall(b"a" * (1 << 20))
