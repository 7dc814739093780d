"""Measure the wall time, CPU time and peak memory of a command, including its child processes."""

import os
import sys
import time
from contextlib import suppress
from subprocess import DEVNULL
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def _measure_resident_bytes(root: psutil.Process) -> int:
    """Sum the RSS of a process tree, including evictable mapped files and repeated shared pages."""
    total = 0
    with suppress(psutil.Error):
        for process in root, *root.children(recursive=True):
            total += process.memory_info().rss
    return total


def measure_cost(name: str, *arguments: object) -> Cost:
    """Run the Python interpreter with `arguments`. Print its cost under `name`, and return it."""
    start_time, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=DEVNULL)
    while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_bytes = max(peak_bytes, _measure_resident_bytes(process))
        time.sleep(0.1)
    _, status, usage = wait_result
    if status:
        raise SystemExit(f"{name} failed with exit code {os.waitstatus_to_exitcode(status)}")
    cost = Cost(time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9)
    print(
        f"{name:28} {cost.wall_seconds:6.1f} s, {cost.cpu_seconds:6.1f} CPU s, "
        f"{cost.peak_gigabytes:.2f} GB",
        flush=True,
    )
    return cost
