"""Fault injection for CLI commands, shared by tests/test_faults.py and benchmarks/faults.py."""

import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

import denograph
from denograph.graph.validation import validate_graph
from denograph.retrieval import Searcher

_LAUNCHER_SCRIPT = """
import sys
from denograph.api.cli import main
from denograph.graph.builder import pipeline, shards
shards.SHARD_CAPTIONS = int(sys.argv.pop(1))
__import__(sys.argv.pop(1))
print(flush=True)
main()
"""


class Job(NamedTuple):
    """A CLI command to inject faults into.

    Attributes:
        arguments: The arguments of `denograph`.
        read_state: Return a comparable value that represents the command's output.
        reset_state: Restore the state before the command.
        preloaded_module: A slow module that is imported before the command starts.
    """

    arguments: list
    read_state: Callable[[], object]
    reset_state: Callable[[], object]
    preloaded_module: str = "denograph.graph.builder.pipeline"


def start_job(job, scratch_directory, shard_size=100, max_file_size=None):
    """Start `job`, and return its process after the imports, so that faults hit the command."""

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    launcher = [sys.executable, "-c", _LAUNCHER_SCRIPT, str(shard_size), job.preloaded_module]
    process = psutil.Popen(
        [*launcher, *map(str, job.arguments)],
        env={
            **os.environ,
            "TMPDIR": str(scratch_directory),
            "TORCHINDUCTOR_CACHE_DIR": str(scratch_directory.parent),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit_file_size if max_file_size else None,
        start_new_session=True,
    )
    process.stdout.readline()
    return process


def wait_for_exit(process):
    """Return the exit code and stderr. This also waits for the workers, which inherit the pipes."""
    stderr = process.communicate(timeout=600)[1]
    assert "Traceback" not in stderr, stderr
    return process.returncode, stderr


def run_job(job, scratch_directory, shard_size=100):
    """Run `job` to completion, and return its duration in seconds."""
    process = start_job(job, scratch_directory, shard_size)
    start_time = time.monotonic()
    exit_code, stderr = wait_for_exit(process)
    assert exit_code == 0, stderr
    return time.monotonic() - start_time


def list_files(*directories):
    """Return the sorted relative paths under `directories`, without their random suffixes."""
    paths = (path.relative_to(root) for root in directories for path in root.rglob("*"))
    return sorted("/".join(part.split("-")[0] for part in path.parts) for path in paths)


def assert_survives_kills(job, output_directory, kill_count, rng, shard_size=100):
    """Kill `job` `kill_count` times at random moments, and assert that it is atomic.

    Each kill must leave the initial or the final state. A complete run afterwards must leave the
    same state and files as an uninterrupted run.
    """
    scratch_directory = output_directory.with_name("scratch")
    scratch_directory.mkdir(exist_ok=True)
    job.reset_state()
    initial_state = job.read_state()
    duration = run_job(job, scratch_directory, shard_size)
    final_state = job.read_state()
    expected_files = list_files(output_directory, scratch_directory)
    assert initial_state != final_state

    job.reset_state()
    remaining_kills = kill_count
    while remaining_kills:
        process = start_job(job, scratch_directory, shard_size)
        with suppress(psutil.TimeoutExpired):
            process.wait(rng.uniform(0, duration))
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.communicate(timeout=60)
        remaining_kills -= process.returncode == -signal.SIGKILL
        assert job.read_state() in (initial_state, final_state)
        if job.read_state() == final_state and remaining_kills:
            job.reset_state()

    run_job(job, scratch_directory, shard_size)
    assert job.read_state() == final_state
    assert list_files(output_directory, scratch_directory) == expected_files


def read_graph_state(location):
    """Validate the graph at `location`, and return its content ID."""
    with denograph.open(location) as graph:
        validate_graph(graph)
        return graph.manifest.content_id


def create_graph_jobs(output_directory, old_captions, new_captions):
    """Return `build` and `add` jobs by name. Both start from a graph of `old_captions`."""
    base_directory, graph_directory = output_directory.with_name("old"), output_directory / "graph"
    denograph.build(old_captions, base_directory).close()
    read_state = partial(read_graph_state, graph_directory)

    def reset_state():
        denograph.pull(base_directory, graph_directory).close()

    commands = {
        "build": ["build", old_captions, new_captions, "-o", graph_directory],
        "add": ["add", graph_directory, new_captions],
    }
    return {name: Job(arguments, read_state, reset_state) for name, arguments in commands.items()}


def create_push_job(old_graph, new_graph, address):
    """Return a job that pushes `new_graph` over `old_graph` at the Neo4j `address`."""

    def reset_state():
        denograph.push(old_graph, address).close()

    arguments = ["neo4j", "push", new_graph, address]
    return Job(arguments, partial(read_graph_state, address), reset_state, "neo4j")


def _remove_directory(directory):
    subprocess.run(["rm", "-rf", directory], check=True)


def create_index_job(graph_location, assets_directory):
    def read_state():
        with (
            suppress(denograph.StaleIndexError),
            denograph.open(graph_location, assets=assets_directory) as graph,
        ):
            return [hit.caption for hit in Searcher(graph).search("a dog runs", k=1)]

    arguments = ["index", graph_location, "--assets", assets_directory]
    reset_state = partial(_remove_directory, assets_directory)
    return Job(arguments, read_state, reset_state, "denograph.models.embedders")


def create_training_job(graph_location, output_directory, *options):
    def read_state():
        is_finished = (output_directory / "result.json").exists()
        return is_finished and Path(output_directory, "model.safetensors").read_bytes()

    arguments = ["train", "captioner", graph_location, "-o", output_directory, *options]
    reset_state = partial(_remove_directory, output_directory)
    return Job(arguments, read_state, reset_state, "denograph.generators.captioning.training")
