"""Expensive requests, and raw connections that send them to a server which a test has started."""

import json
import socket
import time
from contextlib import ExitStack, contextmanager
from urllib.parse import urlencode, urlsplit

import psutil

TIMEOUT_SECONDS = 20
LONG_TEXT = ". ".join(
    f"a young man in a red shirt and a tall woman in a blue dress walk with {count} small children "
    "and a black dog down a busy city street while an old man in a hat sits on a wooden bench"
    for count in range(2, 7)
)
# Without a budget, this runs for minutes.
EXPENSIVE_QUERY = "/v1/neighbourhood?" + urlencode({"phrase": LONG_TEXT, "up": 10})
EXPENSIVE_PAIRS = [
    {"a": f"{index} {LONG_TEXT}", "b": f"{LONG_TEXT} {index}"} for index in range(500)
]


def encode_request(path, items=None):
    body = json.dumps({"items": items}) if items else ""
    return (
        f"{'POST' if items else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def open_connection(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), TIMEOUT_SECONDS)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def get_cpu_time(server):
    parent = psutil.Process(server.pid)
    return sum(process.cpu_times().user for process in [parent, *parent.children()])


@contextmanager
def send_requests(url, server, request, client_count=12):
    """Enter the block once the server works on the requests, and disconnect after it."""
    with ExitStack() as stack:
        connections = [stack.enter_context(open_connection(url)) for _ in range(client_count)]
        for connection in connections:
            connection.sendall(request)
        start_cpu_time = get_cpu_time(server)
        wait_until(lambda: get_cpu_time(server) > start_cpu_time + 0.4)
        yield connections
