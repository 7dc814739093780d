"""A CPU time limit and a cancellation flag for the current context, which long loops poll.

No budget is active by default, and then the checks do nothing. The errors are not `InputError`s,
so code that tolerates one bad text does not swallow them.
"""

import math
from collections.abc import Callable
from contextvars import ContextVar
from time import monotonic, thread_time

from denograph.errors import DenographError

# The thread's CPU clock needs a system call, so it is read at most this often.
_CLOCK_SAMPLE_INTERVAL_SECONDS = 0.005
# A longer interval between two checks is a one-time cost, such as loading the parser.
_MAX_CHARGE_SECONDS = 0.25


class BudgetExceededError(DenographError):
    """The work used more CPU time than its budget allows."""


class WorkCancelledError(DenographError):
    """The work was cancelled from another thread."""


class Budget:
    """The CPU time that one call may use.

    Args:
        cpu_seconds: The limit, in CPU time of the thread that calls `run`.
    """

    def __init__(self, cpu_seconds: float = math.inf) -> None:
        self.cpu_seconds = cpu_seconds
        self.is_cancelled = False
        self._remaining_seconds = cpu_seconds
        self._next_sample_time = self._sampled_cpu_time = 0.0

    def cancel(self) -> None:
        """Make the next check raise `WorkCancelledError`. Any thread may call this."""
        self.is_cancelled = True

    def raise_if_cancelled(self) -> None:
        """Poll the cancellation flag, and charge nothing. Any thread may call this.

        Raises:
            WorkCancelledError: `cancel` was called.
        """
        if self.is_cancelled:
            raise WorkCancelledError("the work was cancelled")

    def run[Result](self, work: Callable[[], Result]) -> Result:
        """Call `work` in this thread with the budget active.

        Args:
            work: The function to call.

        Returns:
            The result of `work`.

        Raises:
            BudgetExceededError: `work` reached a check after using up the budget.
            WorkCancelledError: `cancel` was called before or during `work`.
        """
        self._next_sample_time, self._sampled_cpu_time = (
            monotonic() + _CLOCK_SAMPLE_INTERVAL_SECONDS,
            thread_time(),
        )
        with _active_budget.set(self):
            self.raise_if_cancelled()
            return work()

    def _charge_elapsed_time(self) -> None:
        cpu_time = thread_time()
        self._remaining_seconds -= min(cpu_time - self._sampled_cpu_time, _MAX_CHARGE_SECONDS)
        self._next_sample_time, self._sampled_cpu_time = (
            monotonic() + _CLOCK_SAMPLE_INTERVAL_SECONDS,
            cpu_time,
        )
        if self._remaining_seconds < 0:
            raise BudgetExceededError(f"the work exceeds its budget of {self.cpu_seconds:g} CPU s")


_active_budget: ContextVar[Budget | None] = ContextVar("active_budget", default=None)


def check_budget() -> None:
    """Charge the CPU time since the previous check to the active budget.

    Raises:
        BudgetExceededError: The active budget is used up.
        WorkCancelledError: The active budget was cancelled.
    """
    if budget := _active_budget.get():
        budget.raise_if_cancelled()
        if monotonic() >= budget._next_sample_time:
            budget._charge_elapsed_time()


def extend_budget(fraction: float) -> None:
    """Add time to the active budget, as a batch does for each item that it reaches.

    Args:
        fraction: The time to add, as a positive fraction of the budget's `cpu_seconds`.
    """
    if budget := _active_budget.get():
        budget._remaining_seconds += fraction * budget.cpu_seconds
