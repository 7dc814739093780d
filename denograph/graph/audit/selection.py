"""Selects images by phrases and attributes."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from denograph.corpus.image_ids import format_image_id
from denograph.corpus.records import Image, format_value
from denograph.errors import InputError
from denograph.graph.arguments import make_page_slice
from denograph.graph.audit.expressions import AttributeCondition, SelectionExpression
from denograph.graph.query.denotation import ImageSet
from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.reducers.phrase import Phrase
from denograph.utils.arrays import Array, make_mask, sort_unique
from denograph.utils.notebook import HtmlRepr, ResultList, render_html_table

# A selection expression, a phrase, or image ids.
ImageSelector = str | Phrase | Iterable[str]
NEGATION_NOTE = '"Not" means that no caption mentions it. The photo may still show it.'


@dataclass(frozen=True)
class SelectionTerm(HtmlRepr):
    """How one term of a selection was resolved.

    Attributes:
        text: The phrase's text, or the condition on an attribute.
        key: The phrase's key, or None for a condition.
        count: The number of images that satisfy this term alone.
    """

    text: str
    key: str | None
    count: int


class Selection(ImageSet):
    """The set of the ids of the images that satisfy an expression, from `Graph.select`.

    Attributes:
        terms: How each term was resolved, in the order of the expression.
    """

    def __init__(
        self, phrase_index: PhraseIndex, image_numbers: Array, name: str, terms: list[SelectionTerm]
    ) -> None:
        defining_phrases = [Phrase.from_key(term.key) for term in terms if term.key]
        super().__init__(phrase_index, image_numbers, name, defining_phrases)
        self.terms = ResultList(terms)

    def __repr__(self) -> str:
        return f"<Selection of {self.name!r}: {len(self):,} images>"

    def _repr_html_(self) -> str:
        return render_html_table(self.images(limit=10), len(self), f"images of {self.name}")

    def images(self, *, offset: int = 0, limit: int | None = None) -> list[Image]:
        """List the selected images, in the order of their ids.

        Args:
            offset: The number of images to skip.
            limit: The maximum number of images. None means all.

        Returns:
            Each image's `id`, `file` name, `attributes` and `captions`.

        Raises:
            InputError: `offset` or `limit` is negative.
        """
        image_numbers = self.image_numbers[make_page_slice(offset, limit)]
        return ResultList(self.phrase_index.store.get_images(image_numbers))

    def save(self, target: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a table with a row for each caption, which `denograph.build` can read.

        Args:
            target: A .csv, .tsv, .jsonl or .parquet file. In the first two formats, a cell that a
                spreadsheet would run as a formula is prefixed with an apostrophe.
            overwrite: Replace an existing file.

        Raises:
            InputError: `target` has another suffix, may not be replaced, or cannot be written.
        """
        from denograph.graph.audit.caption_export import write_caption_table  # loads Parquet

        path = Path(target).expanduser()
        write_caption_table(self.phrase_index, self.image_numbers, path, overwrite)


def _evaluate_term(
    phrase_index: PhraseIndex, term: Query | AttributeCondition
) -> tuple[SelectionTerm, Array]:
    """Return how `term` was resolved, and the Boolean mask of the images that satisfy it."""
    if isinstance(term, AttributeCondition):
        # This loads the corpus readers, which would slow `import denograph`.
        from denograph.graph.audit.attributes import evaluate_condition

        mask = evaluate_condition(phrase_index, term)
        return SelectionTerm(str(term), None, int(mask.sum())), mask
    resolved = phrase_index.resolve_query(term)
    image_numbers = phrase_index.get_image_numbers(resolved)
    mask = make_mask(image_numbers, phrase_index.store.manifest.images)
    return SelectionTerm(resolved.phrase.text, resolved.phrase.key, len(image_numbers)), mask


def select_images(
    phrase_index: PhraseIndex, query: Query, attributes: Mapping[str, Any]
) -> Selection:
    """Evaluate a selection, as `Graph.select` describes."""
    mask, terms, name_parts = np.ones(phrase_index.store.manifest.images, bool), [], []
    if not isinstance(query, str) or Phrase.is_key(query):
        term, mask = _evaluate_term(phrase_index, query)
        terms, name_parts = [term], [term.text]
    elif query.strip():
        expression = SelectionExpression(query)
        results = [_evaluate_term(phrase_index, term) for term in expression.terms]
        mask = expression.evaluate([term_mask for _, term_mask in results])
        terms, name_parts = [term for term, _ in results], [" ".join(query.split())]
    for attribute, value in attributes.items():
        condition = AttributeCondition(attribute, "=", format_value(value))
        term, term_mask = _evaluate_term(phrase_index, condition)
        mask = mask & term_mask
        terms.append(term)
        name_parts.append(term.text)
    name = ", ".join(name_parts) or "all images"
    return Selection(phrase_index, np.flatnonzero(mask), name, terms)


def resolve_image_set(phrase_index: PhraseIndex, images: ImageSelector) -> ImageSet:
    """Convert an expression, a phrase or image ids to a sorted set of this graph's images."""
    if isinstance(images, str | Phrase):
        return select_images(phrase_index, images, {})
    if isinstance(images, ImageSet) and images.phrase_index is phrase_index:
        image_numbers = np.sort(images.image_numbers)
        return ImageSet(phrase_index, image_numbers, images.name, images.defining_phrases)
    if not isinstance(images, Iterable):
        raise InputError(f"expected image ids or a selection, not {images!r:.60}")
    image_ids, number_by_id = list(map(format_image_id, images)), phrase_index.image_number_by_id
    if missing_ids := [image_id for image_id in image_ids if image_id not in number_by_id]:
        raise InputError(
            f"{phrase_index.store.address} lacks {len(missing_ids):,} of these images, "
            f"such as {missing_ids[0]!r}"
        )
    image_numbers = sort_unique(np.array([number_by_id[key] for key in image_ids], np.int64))
    if isinstance(images, ImageSet):
        return ImageSet(phrase_index, image_numbers, images.name, images.defining_phrases)
    name = f"{len(image_numbers):,} images from {min(image_ids, default='')}"
    return ImageSet(phrase_index, image_numbers, name, [])
