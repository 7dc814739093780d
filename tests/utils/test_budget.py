from concurrent.futures import ThreadPoolExecutor
from time import thread_time

import pytest

from denograph.utils.budget import (
    Budget,
    BudgetExceededError,
    WorkCancelledError,
    check_budget,
    extend_budget,
)


def consume_cpu_time(seconds, check=check_budget):
    deadline = thread_time() + seconds
    while thread_time() < deadline:
        check()
    return "done"


def test_a_budget_applies_only_inside_its_call():
    with pytest.raises(BudgetExceededError, match=r"0\.01 CPU s"):
        Budget(0.01).run(lambda: consume_cpu_time(5))
    assert consume_cpu_time(0.05) == "done"


def test_a_budget_does_not_apply_to_other_threads():
    with ThreadPoolExecutor(1) as executor:
        assert Budget(0.01).run(lambda: executor.submit(consume_cpu_time, 0.05).result()) == "done"


def test_an_extended_budget_lasts_longer():
    assert Budget(0.01).run(lambda: extend_budget(20) or consume_cpu_time(0.05)) == "done"


def test_one_long_step_does_not_exhaust_the_budget():
    assert (
        Budget(0.35).run(lambda: consume_cpu_time(0.4, lambda: None) and consume_cpu_time(0.01))
        == "done"
    )


@pytest.mark.parametrize(
    "query",
    [
        lambda graph: graph.denotation("a person and a person and a dog and a dog"),
        lambda graph: graph.select("dog and not (a dog chases a man on a beach)"),
        lambda graph: graph.parents("dog run"),
        lambda graph: graph.path("dog run", "man sit"),
        lambda graph: graph.nearest("a purple dog juggles"),
        lambda graph: graph.estimate("a walrus juggles", "dog"),
        lambda graph: graph.related("dog"),
        lambda graph: graph.compare("dog", "man"),
    ],
)
def test_queries_stop_when_cancelled(sample_graph, query):
    budget = Budget()
    with pytest.raises(WorkCancelledError):
        budget.run(lambda: budget.cancel() or query(sample_graph))
