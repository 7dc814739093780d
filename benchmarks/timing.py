"""Wall-clock timing of callables and subprocesses."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterable

type Job = Callable[[], object]


def time_call[Result](function: Callable[[], Result]) -> tuple[float, Result]:
    """Return the duration of `function()` in seconds, and its result."""
    start_time = time.perf_counter()
    result = function()
    return time.perf_counter() - start_time, result


def measure_median_times(rounds: Iterable[Iterable[Job]]) -> list[float]:
    """Run each round's jobs in order, and return the median milliseconds for each position."""
    durations = ([1000 * time_call(job)[0] for job in jobs] for jobs in rounds)
    return list(map(statistics.median, zip(*durations, strict=True)))


def compare_with_baseline(name: str, job: Job, baseline: Job, run_count: int) -> None:
    """Alternate `job` and `baseline` `run_count` times, and print their medians and the speedup."""
    job_ms, baseline_ms = measure_median_times([(job, baseline)] * run_count)
    speedup = baseline_ms / job_ms
    print(f"{name:52} {job_ms:8.2f} ms against {baseline_ms:8.2f} ms: {speedup:5.2f}x", flush=True)


def create_command_job(*command: object) -> Job:
    """Return a job that runs `command` in a subprocess and discards its standard output."""
    return lambda: subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
