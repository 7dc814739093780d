"""Runs the tasks of a build: in this process, in local worker processes, or on a Ray cluster.

A task only reads and writes workspace files, so it can be run again if its worker dies.
"""

import os
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from threading import Thread
from typing import Any, Protocol

from joblib import Parallel, delayed

from denograph.errors import InputError, StoreError
from denograph.reducers.reader import Reader

_MAX_ATTEMPTS = 3
_CONNECT_TIMEOUT_SECONDS = 10


class Executor(Protocol):
    """Runs a task for a range of indices, possibly in parallel."""

    def __call__[T](self, task: Callable[[int], T], task_count: int, /) -> Iterator[T]:
        """Yield `task(0)` to `task(task_count - 1)`, in order."""


def _initialize_worker(parent_pid: int, parser: str | None) -> None:
    """Configure the reader, and exit when the parent does, so as not to outlive a killed build."""
    Reader.blocks_torch_import = parser is None

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":
        Thread(target=exit_when_orphaned, daemon=True).start()


def create_local_executor(worker_count: int, parser: str | None) -> Executor:
    """Return an executor on this machine, which raises `StoreError` if its workers keep dying.

    Args:
        worker_count: The number of worker processes. With 1, tasks run in this process.
        parser: The user's parser, which may need torch, or None for the default one.
    """

    def run_tasks[T](task: Callable[[int], T], task_count: int) -> Iterator[T]:
        finished_count = 0
        for _ in range(_MAX_ATTEMPTS):
            # joblib's workers do not import the main script, so it needs no `__main__` guard.
            parallel = Parallel(
                worker_count,
                return_as="generator",
                batch_size=1,
                max_nbytes=None,
                initializer=_initialize_worker,
                initargs=(os.getpid(), parser),
            )
            try:
                for result in parallel(map(delayed(task), range(finished_count, task_count))):
                    finished_count += 1
                    yield result
                return
            except BrokenExecutor:
                continue
        raise StoreError(
            f"a worker died {_MAX_ATTEMPTS} times, perhaps for lack of memory. Retry with a lower "
            f"value of `workers` than {worker_count}"
        )

    return run_tasks


def _run_task[T](task: Callable[[int], T], index: int) -> T:
    return task(index)


def _import_ray(address: str | None) -> Any:
    """Configure and import Ray, and check that `address` accepts connections."""
    host, _, port = (address or "localhost:").rpartition(":")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if host in ("localhost", "127.0.0.1"):
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it on loopback
    try:
        import ray  # an optional extra, which reads the variables above on import

        # Ray itself would retry for many minutes.
        if port.isdigit() and "://" not in host:
            endpoint = host.strip("[]"), int(port)
            socket.create_connection(endpoint, _CONNECT_TIMEOUT_SECONDS).close()
    except ImportError as error:
        raise InputError("a build on Ray needs its extra: pip install '.[ray]'") from error
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot reach Ray at {address}: {error}") from error
    return ray


def _connect_to_ray(ray: Any, address: str | None) -> None:
    local_options = {} if address else {"include_dashboard": False}
    try:
        ray.init(address or "local", logging_level="ERROR", **local_options)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error


@contextmanager
def open_ray_executor(address: str | None) -> Iterator[Executor]:
    """Yield an executor on a Ray cluster, which raises `StoreError` if Ray fails.

    Args:
        address: The cluster's address, or None to start a cluster on this machine. An existing
            connection of this process is used instead, and is left open.

    Raises:
        InputError: If Ray is not installed, or the cluster is unreachable.
    """
    ray = _import_ray(address)
    remote_function: Any = ray.remote(max_retries=_MAX_ATTEMPTS - 1)(_run_task)

    def run_tasks[T](task: Callable[[int], T], task_count: int) -> Iterator[T]:
        futures = [remote_function.remote(task, index) for index in range(task_count)]
        try:
            yield from map(ray.get, futures)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, FileNotFoundError | ImportError | ray.exceptions.RayError):
                raise StoreError(
                    "each Ray node needs this version of denograph, and the graph's directory "
                    f"under the same path: {str(error.cause).splitlines()[0]}"
                ) from error
            raise error.cause from error
        except ray.exceptions.RayError as error:
            raise StoreError(f"Ray failed: {str(error).splitlines()[0]}") from error
        finally:
            # Ray aborts this process if a task is cancelled just as its result arrives.
            _, unfinished = ray.wait(futures, num_returns=task_count, timeout=0)
            for future in unfinished:
                ray.cancel(future)

    if owns_connection := not ray.is_initialized():
        _connect_to_ray(ray, address)
    try:
        yield run_tasks
    finally:
        if owns_connection:
            ray.shutdown()
