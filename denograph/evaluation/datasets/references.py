"""Reads and aligns the files of hypotheses and references that `denograph metrics` scores."""

import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from denograph.corpus.files import get_format_suffix, read_caption_file, read_text
from denograph.corpus.records import ColumnSelection
from denograph.errors import CorpusError
from denograph.words.inflection import split_concepts


class AlignedTexts(NamedTuple):
    """Parallel lists, with one entry for each item to score.

    Attributes:
        hypotheses: The system's sentence.
        references: The reference sentences.
        concepts: The concepts that the sentence should cover, or None if there is no such file.
        baseline: Another system's sentence, or None if there is no such file.
    """

    hypotheses: list[str]
    references: list[list[str]]
    concepts: list[list[str]] | None
    baseline: list[str] | None


def _has_ids(path: Path) -> bool:
    return get_format_suffix(path) in (".json", ".jsonl", ".csv", ".tsv", ".token", ".parquet")


def _read_lines(path: Path, expected_count: int | None = None) -> list[str]:
    """Read a sentence from each line. A blank line is an empty sentence, unless it is a surplus."""
    lines = read_text(path).removesuffix("\n").split("\n")
    if expected_count is not None and (
        len(lines) < expected_count or any(map(str.strip, lines[expected_count:]))
    ):
        actual_count = len("\n".join(lines).rstrip().split("\n"))
        raise CorpusError(
            path, f"it has {actual_count:,} lines, but the references have {expected_count:,}"
        )
    return lines[:expected_count]


def _align_by_line(
    hypotheses: Path, references: Sequence[Path], concepts: Path | None, baseline: Path | None
) -> AlignedTexts:
    line_count = max(read_text(path).rstrip().count("\n") + 1 for path in references)
    reference_rows = list(zip(*(_read_lines(path, line_count) for path in references), strict=True))
    hypothesis_lines, baseline_lines, concept_lines = (
        path and _read_lines(path, line_count) for path in (hypotheses, baseline, concepts)
    )
    # CommonGen repeats a concept set, and its hypothesis, on one line for each reference.
    get_key = concept_lines.__getitem__ if concept_lines else None
    line_groups = [list(group) for _, group in groupby(range(line_count), get_key)]

    def select_first_lines(column: Any) -> Any:
        return column and [column[group[0]] for group in line_groups]

    return AlignedTexts(
        select_first_lines(hypothesis_lines),
        [[text for line in group for text in reference_rows[line]] for group in line_groups],
        select_first_lines(concept_lines and list(map(split_concepts, concept_lines))),
        select_first_lines(baseline_lines),
    )


def _read_texts_by_id(path: Path) -> dict[str, list[str]]:
    """Read a JSON object from ids to a text or a list of texts, or else any caption file."""
    try:
        document = json.loads(read_text(path)) if get_format_suffix(path) == ".json" else None
    except ValueError:
        document = None  # JSON Lines, or a syntax error that the corpus reader will locate
    if isinstance(document, dict):
        texts_by_id = {
            key: value if isinstance(value, list) else [value] for key, value in document.items()
        }
        if all(isinstance(text, str) for texts in texts_by_id.values() for text in texts):
            return texts_by_id
    texts_by_id = {}
    for record in read_caption_file(path, ColumnSelection()):
        texts_by_id.setdefault(record.image_id, []).append(record.caption or "")
    return texts_by_id


def _read_text_lists(ids: Sequence[str], path: Path) -> list[list[str]]:
    """Return the texts of each id, which must have at least one."""
    texts_by_id = _read_texts_by_id(path)
    if missing_ids := [item_id for item_id in ids if not texts_by_id.get(item_id)]:
        raise CorpusError(
            path, f"it has nothing for {len(missing_ids):,} ids, such as {missing_ids[0]!r}"
        )
    return [texts_by_id[item_id] for item_id in ids]


def _read_single_texts(ids: Sequence[str], path: Path) -> list[str]:
    """Return the text of each id, which must have exactly one."""
    text_lists = _read_text_lists(ids, path)
    for item_id, texts in zip(ids, text_lists, strict=True):
        if len(texts) > 1:
            raise CorpusError(path, f"it has several sentences for {item_id!r}, but one is scored")
    return [texts[0] for texts in text_lists]


def read_aligned_texts(
    hypotheses: Path, references: Sequence[Path], concepts: Path | None, baseline: Path | None
) -> AlignedTexts:
    """Align files by id if `hypotheses` is JSON or a table, and otherwise by line.

    Args:
        hypotheses: The system's sentences.
        references: One or more files of reference sentences, which are merged for each item.
        concepts: Each item's concept set. Consecutive lines with equal sets become one item.
        baseline: Another system's sentences.

    Returns:
        The items, in the order of `hypotheses`.

    Raises:
        CorpusError: A file cannot be read, or its lines or ids do not match the others.
    """
    if not _has_ids(hypotheses):
        if path_with_ids := next(filter(_has_ids, references), None):
            raise CorpusError(
                hypotheses, f"it has no ids to find in {path_with_ids.name}. Use JSON or CSV"
            )
        return _align_by_line(hypotheses, references, concepts, baseline)
    ids = list(_read_texts_by_id(hypotheses))
    reference_rows = zip(*(_read_text_lists(ids, path) for path in references), strict=True)
    concept_lists = _read_text_lists(ids, concepts) if concepts else None
    return AlignedTexts(
        _read_single_texts(ids, hypotheses),
        [[text for texts in row for text in texts] for row in reference_rows],
        concept_lists
        and [texts if len(texts) > 1 else split_concepts(texts[0]) for texts in concept_lists],
        _read_single_texts(ids, baseline) if baseline else None,
    )


def read_reference_lists(path: Path) -> list[list[str]]:
    """Read a corpus of references, such as for CIDEr's document frequencies.

    Args:
        path: JSON or a table with ids, or a text file with a sentence on each line.

    Returns:
        The sentences of each id, or each non-blank line as a list of one.

    Raises:
        CorpusError: The file cannot be read.
    """
    if _has_ids(path):
        return list(_read_texts_by_id(path).values())
    return [[line] for line in _read_lines(path) if line.strip()]
