"""Load-test `denograph serve` with 64 wrk connections: throughput, memory and tail latency."""

import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
import psutil
import typer
from fastapi import FastAPI

import denograph

app = typer.Typer()
empty_app = FastAPI()
WRK_SCRIPT = Path(__file__).with_suffix(".lua")
CONNECTION_COUNT = 64
PATH_COUNT = 300_000
# The wrk script replaces each @ with a random word.
UNKNOWN_WORD_PATHS = [
    "/v1/npmi?a=a+@+dog+chases+the+@&b=@",
    "/v1/phrase?phrase=two+@+play+with+a+@",
    "/v1/related?phrase=a+@+runs",
    "/v1/reduce?text=The+@+is+eating+a+red+@",
]


@empty_app.get("/")
async def get_empty_response() -> None:
    return None


class LoadResult(NamedTuple):
    request_count: int
    seconds: float
    p99_ms: float
    error_count: int

    @property
    def rate(self) -> float:
        return self.request_count / self.seconds


class Server(NamedTuple):
    url: str
    process: psutil.Process

    def run_load(self, paths: list[str], seconds: int, offset: int = 0) -> LoadResult:
        """Request `paths` cyclically from index `offset`, for `seconds`."""
        with tempfile.NamedTemporaryFile("w") as file:
            file.write("\n".join(paths))
            file.flush()
            options = ["-t1", f"-c{CONNECTION_COUNT}", f"-d{seconds}s", "--timeout=10s"]
            command = ["wrk", *options, "-s", WRK_SCRIPT, self.url, "--", file.name, str(offset)]
            return LoadResult(*json.loads(subprocess.check_output(command).splitlines()[-1]))


@contextmanager
def run_server(readiness_path: str, *arguments: object) -> Iterator[Server]:
    """Run `python -m` with `arguments` on a free port, and yield once `readiness_path` responds."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.HTTPError):
                    httpx.get(f"{url}{readiness_path}").raise_for_status()
                    break
                time.sleep(0.2)
            yield Server(url, process)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()


def serve_graph(graph: Path) -> AbstractContextManager[Server]:
    return run_server("/v1/ready", "denograph", "serve", graph)


def generate_paths(graph: Path, route: str, pool_size: int | None) -> list[str]:
    """Return request paths for `route`, with phrases sampled by frequency.

    The paths repeat a pool of at most `pool_size` queries. If it is None, they are all distinct.
    """
    phrases, rng = denograph.open(graph).phrases(), random.Random(0)
    query_count = pool_size or PATH_COUNT
    samples = iter(rng.choices(phrases, [phrase.count for phrase in phrases], k=2 * query_count))
    parameter_names = ("a", "b") if route == "npmi" else ("phrase",)
    queries = ({name: next(samples).text for name in parameter_names} for _ in range(query_count))
    paths = list(dict.fromkeys(f"/v1/{route}?{urlencode(query)}" for query in queries))
    return rng.choices(paths, k=PATH_COUNT) if pool_size else paths


@app.command("rate")
def measure_throughput(graph: Path, seconds: int = 3) -> None:
    """Compare requests per second with an empty async route: the median of three rounds."""
    options = ["--no-access-log", "--log-level", "warning", "--no-server-header"]
    with run_server("/", "uvicorn", "benchmarks.service:empty_app", *options) as empty_server:
        for route in "npmi", "phrase", "denotation", "related":
            for name, pool_size in ("1,000 queries, repeated", 1000), ("none repeated", None):
                paths, rounds, offset = generate_paths(graph, route, pool_size), [], 0
                with serve_graph(graph) as server:
                    for _ in range(3):
                        result = server.run_load(paths, seconds, offset)
                        baseline = empty_server.run_load(["/"], seconds)
                        rounds.append((result.rate, baseline.rate, result.rate / baseline.rate))
                        offset += result.request_count + CONNECTION_COUNT
                        assert not result.error_count and (pool_size or offset < len(paths))
                rate, baseline_rate, ratio = map(median, zip(*rounds, strict=True))
                print(
                    f"{route}, {name}: {rate:,.0f} against {baseline_rate:,.0f} requests/s, "
                    f"{ratio:.2f}"
                )


@app.command("soak")
def run_soak_test(graph: Path, minutes: int = 5) -> None:
    """Count errors and sample memory every 30 seconds, on stored phrases and on unknown words."""
    workloads = {"stored": generate_paths(graph, "npmi", None), "new words": UNKNOWN_WORD_PATHS}
    for name, paths in workloads.items():
        request_count, error_count, megabytes = 0, 0, []
        with serve_graph(graph) as server:
            for _ in range(2 * minutes):
                result = server.run_load(paths, 30, request_count)
                request_count += result.request_count
                error_count += result.error_count
                memory = server.process.memory_info()
                megabytes.append(memory.rss - memory.shared >> 20)  # Mapped files can be evicted.
        print(f"{name}: {request_count:,} requests, {error_count} errors, MB {megabytes}")


@app.command("tail")
def measure_tail_latency(graph: Path, seconds: int = 15) -> None:
    """Measure the p99 of nPMI queries, with and without a client that generates continuously."""
    paths, sentences = generate_paths(graph, "npmi", None), []
    concept_sets = [
        ["dog", "frisbee", "catch"],
        ["cow", "horse", "lasso"],
        ["chef", "onion", "slice"],
    ]
    with serve_graph(graph) as server:

        def generate_sentence() -> None:
            body = {"items": [{"concepts": concept_sets[len(sentences) % len(concept_sets)]}]}
            response = httpx.post(f"{server.url}/v1/generate", json=body, timeout=600)
            sentences.append(response.json()["results"][0]["text"])

        def generate_until(stop_event: threading.Event) -> None:
            while not stop_event.is_set():
                generate_sentence()

        generate_sentence()
        offset = 0
        for _ in range(3):
            baseline = server.run_load(paths, seconds, offset)
            offset += baseline.request_count
            initial_count, stop_event = len(sentences), threading.Event()
            thread = threading.Thread(target=generate_until, args=(stop_event,))
            thread.start()
            contended = server.run_load(paths, seconds, offset)
            offset += contended.request_count
            sentence_count = len(sentences) - initial_count
            stop_event.set()
            thread.join()
            print(
                f"p99 {baseline.p99_ms:.1f} ms alone, {contended.p99_ms:.1f} ms during generation: "
                f"{contended.p99_ms / baseline.p99_ms:.2f}. {sentence_count} sentences, "
                f"{baseline.error_count + contended.error_count} errors"
            )


if __name__ == "__main__":
    app()
