"""Finds the chain of rules that leads from a text to a phrase that it supports."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Set

from denograph.reducers.lexicon import Lexicon
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Reading
from denograph.reducers.reduction import Reduction, apply_rules_in_reading
from denograph.utils.budget import check_budget

# The rule name of an inference by the reader, as from `man sit on bench` to `man on bench`.
IMPLIED_RULE = "implied"
_MAX_VISITS = 300


def _estimate_distance(phrase: Phrase, goal: Phrase) -> tuple[int, int]:
    """Return a sort key: the unit count, then the number of labels that `goal` lacks."""
    return len(phrase.labels), len(set(phrase.labels) - set(goal.labels))


def search_reduction_chains(
    start: Phrase,
    goal: Phrase,
    list_steps: Callable[[Phrase], Iterable[tuple[Phrase, str]]],
    label_closures: Mapping[str, Set[str]],
) -> dict[Phrase, list[Reduction]]:
    """Search for a chain of reductions from one phrase to another.

    The search is depth-first, takes the smallest phrase first, and visits only phrases that keep
    all of the goal's labels and prepositions. It stops after expanding 300 phrases.

    Args:
        start: The more specific phrase.
        goal: The more general phrase.
        list_steps: Returns each single-step reduction of a phrase, with its rule's name.
        label_closures: For each label, the set of itself and its hypernyms' labels.

    Returns:
        The chain from `start` to each phrase that was reached. `goal` is absent on failure.
    """
    required_labels = Counter([*goal.labels, *(role for _, role, _ in goal.links if "/" in role)])

    def covers_goal(phrase: Phrase) -> bool:
        labels = [*phrase.labels, *(role for _, role, _ in phrase.links)]
        return required_labels <= Counter(
            implied for label in labels for implied in label_closures.get(label, [label])
        )

    chains: dict[Phrase, list[Reduction]] = {start: []}
    stack = list(chains)
    for _ in range(_MAX_VISITS):
        if goal in chains or not stack:
            break
        phrase = stack.pop()
        for reduced, rule in sorted(
            list_steps(phrase), key=lambda step: _estimate_distance(step[0], goal), reverse=True
        ):
            check_budget()
            if reduced not in chains and covers_goal(reduced):
                chains[reduced] = [*chains[phrase], Reduction(reduced, rule, phrase)]
                stack.append(reduced)
    return chains


def find_derivation(reading: Reading, goal: Phrase, lexicon: Lexicon) -> list[Reduction]:
    """Find the reductions that lead from a text to a phrase.

    >>> from denograph import read
    >>> reading, goal = read("A poodle runs on a beach."), read("A dog runs.").phrase
    >>> [(step.text, step.rule) for step in find_derivation(reading, goal, Lexicon())]
    [('poodle run', 'modifier'), ('dog run', 'hypernym')]

    Args:
        reading: The text's reading.
        goal: A phrase that `reading` supports.
        lexicon: The lexicon that the text was read with.

    Returns:
        The steps in order, which are none if the text is the goal. If the rules alone do not reach
        the goal, the last step has the rule `IMPLIED_RULE`.
    """
    label_closures: dict[str, set[str]] = {}
    for unit in reading.units:
        for index, label in enumerate(unit.labels):
            label_closures.setdefault(label, set()).update(unit.labels[index:])
    chains = search_reduction_chains(
        reading.phrase,
        goal,
        lambda phrase: apply_rules_in_reading(phrase, reading, lexicon),
        label_closures,
    )
    if goal in chains:
        return chains[goal]
    nearest = min(chains, key=lambda phrase: _estimate_distance(phrase, goal))
    return [*chains[nearest], Reduction(goal, IMPLIED_RULE, nearest)]
