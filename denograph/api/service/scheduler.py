"""Runs graph queries within a CPU budget, so that short ones never queue behind long ones.

A query starts on the event loop or in the short pool, with a small trial budget. If it exceeds
that, it starts again in the overflow pool with the full budget; queries only read, so this is safe.
Routes that are known to be CPU-intensive start in the long pool.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Literal

from starlette.types import Receive

from denograph.api.service.cancellation import wait_while_connected
from denograph.utils.budget import Budget, BudgetExceededError

ExecutionMode = Literal["inline", "short", "long"]
_TRIAL_CPU_SECONDS = 0.025


class Scheduler:
    """The server's thread pools.

    Args:
        thread_count: The size of each pool.
        get_cpu_budget: Returns the CPU seconds that one request may use.
    """

    def __init__(self, thread_count: int, get_cpu_budget: Callable[[], float]) -> None:
        self._get_cpu_budget = get_cpu_budget
        self._short_pool, self._overflow_pool, self.long_pool = (
            ThreadPoolExecutor(thread_count) for _ in range(3)
        )
        self._active_budgets: set[Budget] = set()

    async def _run_in_pool[Result](
        self, pool: ThreadPoolExecutor, task: Callable[[], Result], budget: Budget, receive: Receive
    ) -> Result:
        self._active_budgets.add(budget)
        try:
            return await wait_while_connected(pool.submit(budget.run, task), budget, receive)
        finally:
            self._active_budgets.discard(budget)

    async def run[Result](
        self, task: Callable[[], Result], receive: Receive, mode: ExecutionMode = "short"
    ) -> Result:
        """Run one request's task.

        Args:
            task: A function that may be called twice.
            receive: The request's ASGI channel, on which a disconnect cancels the task.
            mode: Where the task starts: on the event loop (`inline`), or in that pool.

        Returns:
            The result of `task`.

        Raises:
            BudgetExceededError: The task exceeds the request's budget.
            HTTPException: The client disconnected, or the server is stopping.
        """
        cpu_seconds = self._get_cpu_budget()
        if mode != "long":
            trial_budget = Budget(min(_TRIAL_CPU_SECONDS, cpu_seconds))
            with suppress(BudgetExceededError):
                if mode == "inline":
                    return trial_budget.run(task)
                return await self._run_in_pool(self._short_pool, task, trial_budget, receive)
        pool = self.long_pool if mode == "long" else self._overflow_pool
        return await self._run_in_pool(pool, task, Budget(cpu_seconds), receive)

    def cancel_all(self) -> None:
        """Cancel all queued and running tasks."""
        for budget in self._active_budgets.copy():
            budget.cancel()
