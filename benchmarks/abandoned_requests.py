"""Measure light-query latency and shutdown time after twelve clients abandon heavy requests."""

import json
import math
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import httpx
import psutil
import typer

from benchmarks.service import Server, serve_graph

CLIENT_COUNT = 12
SCENE = (
    "a young man in a red shirt and a tall woman in a blue dress walk with {} small children and "
    "a black dog down a busy city street while an old man in a hat sits on a wooden bench"
)
SENTENCE_BATCH = {"items": [{"a": "A dog runs.", "b": "A dog sleeps."}]}


def repeat_person(count: int) -> str:
    return " and ".join(["a person"] * count)


def encode_request(route: str, query: dict[str, Any] | None = None, items: Any = None) -> bytes:
    body = json.dumps({"items": items}).encode() if items else b""
    return (
        f"{'POST' if items else 'GET'} /v1/{route}?{urlencode(query or {})} HTTP/1.1\r\n"
        f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body


def build_heavy_requests(client: int) -> dict[str, bytes]:
    """Return one request of each kind. They differ by `client`, to avoid cache hits."""
    people, scene = repeat_person(20 + client), SCENE.format(client + 2)
    scenes = ". ".join([scene] * 5)
    selection = " or ".join(f'"{repeat_person(2 + client + n)}"' for n in range(9))
    pairs = [{"a": repeat_person(2 + (client + n) % 60), "b": scene} for n in range(900)]
    sentences = [{"a": f"{n} {scenes}", "b": scenes} for n in range(256)]
    return {
        "conjuncts": encode_request("phrase", {"phrase": people}),
        "batches": encode_request("npmi", items=pairs),
        "paths": encode_request("path", {"a": scenes, "b": f"{people} and {scene}"}),
        "reductions": encode_request("reduce", {"text": f"{people}. {scene}", "limit": 1000}),
        "selections": encode_request("select", {"q": selection}),
        "comparisons": encode_request("compare", {"a": f"man or {selection}", "limit": 100}),
        "sentences": encode_request("sts", items=sentences),
    }


@contextmanager
def send_heavy_requests(server: Server, kind: str) -> Iterator[None]:
    """Send one request per client, wait one second, and disconnect when the block exits."""
    with ExitStack() as stack:
        for client in range(CLIENT_COUNT):
            address = "127.0.0.1", urlsplit(server.url).port
            connection = stack.enter_context(socket.create_connection(address))
            connection.sendall(build_heavy_requests(client)[kind])
        time.sleep(1)
        yield


def time_request(server: Server, path: str, timeout: float, body: Any = None) -> float:
    with httpx.Client(base_url=server.url, timeout=timeout) as client:
        start_time = time.perf_counter()
        try:
            client.request("POST" if body else "GET", path, json=body).raise_for_status()
        except httpx.TimeoutException:
            return math.inf
        return time.perf_counter() - start_time


def measure_latency(server: Server, kind: str, timeout: float) -> float:
    """Time a light query that needs the same threads or process as the abandoned requests."""
    path, body = {
        "conjuncts": ("/v1/npmi?a=a+dog+is+running&b=on+a+beach", None),
        "sentences": ("/v1/sts", SENTENCE_BATCH),
    }.get(kind, ("/v1/select?q=dog+and+beach", None))
    time_request(server, path.replace("dog", "cat"), 120, body)
    with send_heavy_requests(server, kind):
        pass
    return time_request(server, path, timeout, body)


def measure_shutdown(server: Server, is_abandoned: bool, timeout: float) -> float:
    with ExitStack() as clients:
        clients.enter_context(send_heavy_requests(server, "batches"))
        if is_abandoned:
            clients.close()
        start_time = time.perf_counter()
        server.process.terminate()
        try:
            server.process.wait(timeout)
        except psutil.TimeoutExpired:
            return math.inf
        return time.perf_counter() - start_time


@contextmanager
def start_server(graph: Path) -> Iterator[Server]:
    """Serve `graph`, and kill the server on exit, because it may have a long backlog."""
    with serve_graph(graph) as server:
        try:
            yield server
        finally:
            if server.process.is_running():
                for process in [*server.process.children(), server.process]:
                    process.kill()


def main(graph: Path, source: Path = Path(), timeout: float = 30) -> None:
    """Serve GRAPH with the checkout in SOURCE. A time over TIMEOUT seconds is printed as inf."""
    graph = graph.resolve()
    with chdir(source):
        for kind in build_heavy_requests(0):
            with start_server(graph) as server:
                seconds = measure_latency(server, kind, timeout)
            print(f"light query after abandoned {kind}: {seconds:.2f} s", flush=True)
        for name, is_abandoned in ("abandoned", True), ("awaited", False):
            with start_server(graph) as server:
                seconds = measure_shutdown(server, is_abandoned, timeout)
            print(f"shutdown with {name} batches: {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    typer.run(main)
