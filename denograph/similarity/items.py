"""The input of a comparison, and its validation: one or more premises, and a hypothesis."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from denograph.errors import InputError
from denograph.reducers.phrase import Phrase
from denograph.reducers.text import validate_text
from denograph.similarity.term_graph import is_negation_label
from denograph.utils.iterables import collect_items, iterate_items

# These bound the cost, which is quadratic: each premise word is compared with each hypothesis word.
MAX_CHARACTERS = 1000
MAX_PREMISES = 20


class ComparisonItem(NamedTuple):
    """The sentences of one comparison.

    Attributes:
        premises: One or more texts. For similarity, this is the first sentence.
        hypothesis: A text or a phrase. For similarity, this is the second sentence.
    """

    premises: tuple[str, ...]
    hypothesis: str | Phrase


def _validate_sentence(text: str) -> str:
    """Return `text` with normalized whitespace."""
    if isinstance(text, str) and len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if not any(map(str.isalnum, validate_text(text))):
        raise InputError(f"the text {text!r:.40} has no word")
    return " ".join(text.split())


def _validate_hypothesis(hypothesis: str | Phrase, allow_phrase: bool) -> str | Phrase:
    if not isinstance(hypothesis, Phrase):
        return _validate_sentence(hypothesis)
    # In a phrase, a negation is an opaque label, so its text must be parsed to recover the scope.
    if allow_phrase and not any(map(is_negation_label, hypothesis.labels)):
        return hypothesis
    return hypothesis.text


def validate_item(item: object, max_premises: int = MAX_PREMISES) -> ComparisonItem:
    """Validate a `(premise, hypothesis)` pair.

    Args:
        item: The pair. The premise is a text or an iterable of texts, and the hypothesis is a text
            or a `Phrase`.
        max_premises: The maximum number of premises. With 1, a `Phrase` is converted to its text.

    Returns:
        The item, with normalized whitespace.

    Raises:
        InputError: `item` is not a pair, the number of premises is out of range, or a text has no
            word or exceeds `MAX_CHARACTERS`.
    """
    if isinstance(item, str | bytes | Mapping) or not isinstance(item, Iterable):
        raise InputError(f"expected a pair, not {item!r:.60}")
    if len(values := tuple(item)) != 2:
        raise InputError(f"expected a pair, not {len(values)} values")
    premise, hypothesis = values
    is_single_premise = isinstance(premise, str | bytes) or not isinstance(premise, Iterable)
    premises = (premise,) if is_single_premise else tuple(premise)
    if max_premises == 1 and len(premises) != 1:
        raise InputError(f"expected two texts, not {len(premises) + 1}")
    if not 1 <= len(premises) <= max_premises:
        raise InputError(f"expected from 1 to {max_premises} premises, not {len(premises)}")
    return ComparisonItem(
        tuple(map(_validate_sentence, premises)),
        _validate_hypothesis(hypothesis, allow_phrase=max_premises > 1),
    )


def validate_items(
    items: Iterable[object], max_premises: int = MAX_PREMISES
) -> list[ComparisonItem]:
    """Apply `validate_item` to each item, and prefix any error with the item's index."""
    valid_items = []
    for index, item in enumerate(iterate_items(items, "items")):
        try:
            valid_items.append(validate_item(item, max_premises))
        except InputError as error:
            raise InputError(f"item {index}: {error}") from None
    return valid_items


def collect_item_values(parameter: str, values: Iterable[Any] | None, item_count: int) -> list[Any]:
    """Return the argument `parameter` as a list with one value per item. None is repeated."""
    collected = [None] * item_count if values is None else collect_items(values, parameter)
    if len(collected) != item_count:
        raise InputError(f"`{parameter}` has {len(collected)} values for {item_count} items")
    return collected
