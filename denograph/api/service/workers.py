"""Runs models in separate low-priority processes, so that no graph query waits for one.

A model process is a plain subprocess with two pipes. It does not import the user's main script, and
it exits when its input closes. The input is a sequence of pickled calls, each optionally followed
by `None`, which cancels it. The output has one pickled result or exception for each call.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any

from fastapi import Request
from starlette.exceptions import HTTPException

from denograph.api.service import limits
from denograph.api.service.cancellation import wait_while_connected
from denograph.api.service.errors import RETRY_HEADERS
from denograph.api.service.settings import ModelSettings
from denograph.graph.graph import Graph
from denograph.graph.views import CorpusView
from denograph.utils.budget import Budget

# The cost of these jobs depends on the text. That of the others is bounded by the size limits.
_BUDGETED_JOBS = {"predict_similarity", "predict_entailment", "search_index"}


class WorkerKind(Enum):
    """Each kind has a process, so that a comparison or a search never queues behind generation."""

    SIMILARITY = auto()
    SEARCH = auto()
    GENERATION = auto()
    VISION = auto()


def _send_message(process: subprocess.Popen[bytes], message: object) -> None:
    assert process.stdin
    pickle.dump(message, process.stdin)
    process.stdin.flush()


class ModelWorker:
    """The server's handle on one model process, which starts on demand and restarts if it exits.

    Args:
        settings: The models that the process loads.
        get_cpu_budget: Returns the CPU seconds that one request may use.
    """

    def __init__(self, settings: ModelSettings, get_cpu_budget: Callable[[], float]) -> None:
        self._settings, self._get_cpu_budget = settings, get_cpu_budget
        self._call_executor = ThreadPoolExecutor(1)
        self._cancellation_executor = ThreadPoolExecutor(1)
        self._write_lock = threading.Lock()
        self._running_budget: Budget | None = None
        self._process: subprocess.Popen[bytes] | None = None
        # Compared by identity, to tell whether the process has a graph's version open.
        self._open_corpus: CorpusView | None = None
        self._pending_budgets: set[Budget] = set()

    def _ensure_process(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self._kill_process()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "denograph.api.service.worker_main"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
        return self._process

    def _call_process(
        self, budget: Budget, graph: Graph, job_name: str, arguments: tuple[Any, ...]
    ) -> tuple[str, Any]:
        """Send one call, and block until its result arrives."""
        process = self._ensure_process()
        assert process.stdout
        corpus = graph.phrase_index.corpus
        # Unpickling opens the graph, which can fail, so the process does that as a separate step.
        is_open = corpus is self._open_corpus
        runner_arguments = b"" if is_open else pickle.dumps((graph, self._settings))
        try:
            with self._write_lock:
                budget.raise_if_cancelled()
                _send_message(process, (runner_arguments, job_name, arguments, budget.cpu_seconds))
                self._running_budget = budget
            content_id, result = pickle.load(process.stdout)
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            self._kill_process()
            budget.raise_if_cancelled()
            message = "the model process exited, possibly because it ran out of memory. Try again"
            raise HTTPException(503, message, RETRY_HEADERS) from None
        self._open_corpus = corpus if content_id else None
        if isinstance(result, Exception):
            raise result
        return content_id, result

    def _send_cancellation(self, budget: Budget) -> None:
        """Killing the process instead would make the next caller wait for the model to load."""
        with self._write_lock, suppress(OSError, ValueError):
            if self._running_budget is budget and (process := self._process):
                _send_message(process, None)

    async def run_job(
        self, request: Request, graph: Graph, job_name: str, *arguments: Any
    ) -> tuple[str, Any]:
        """Queue a job for the process, and wait for its result.

        Args:
            request: The request, whose disconnect cancels the job.
            graph: The graph that the job uses.
            job_name: The name of a method of `worker_main.JobRunner`.
            *arguments: The method's arguments, which must be picklable.

        Returns:
            The content id of the graph that the process used, and the method's result.

        Raises:
            HTTPException: The queue is full, the process exited, the client disconnected, or the
                server is stopping.
            DenographError: The job raised it.
        """
        if (count := len(self._pending_budgets)) >= limits.MAX_PENDING_CALLS:
            raise HTTPException(503, f"{count} calls are waiting for this model", RETRY_HEADERS)
        budget = Budget(self._get_cpu_budget()) if job_name in _BUDGETED_JOBS else Budget()
        self._pending_budgets.add(budget)
        try:
            call = partial(self._call_process, budget, graph, job_name, arguments)
            future = self._call_executor.submit(budget.run, call)
            return await wait_while_connected(future, budget, request.receive)
        finally:
            self._pending_budgets.discard(budget)
            if budget.is_cancelled:
                self._cancellation_executor.submit(self._send_cancellation, budget)

    def _kill_process(self) -> None:
        process, self._process, self._open_corpus = self._process, None, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def stop(self) -> None:
        """Cancel all calls, so that none starts a new process, and end the current process."""
        for budget in self._pending_budgets.copy():
            budget.cancel()
        self._kill_process()
