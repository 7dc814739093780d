"""Reads the STS, SICK, MPE and SNLI benchmarks in their published formats."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from denograph.corpus.delimited import find_header, read_table_rows
from denograph.corpus.files import read_text
from denograph.corpus.records import normalize_column_name
from denograph.errors import CorpusError, InputError
from denograph.evaluation.datasets.jsonl import is_json_lines, parse_json_lines
from denograph.models.pair_scorers import NLI_LABELS
from denograph.similarity.extractor import normalize_photo_id
from denograph.similarity.items import ComparisonItem, validate_item

_CAPTION_ID = re.compile(r"^(\S+?)#\d+/")
_STS_COLUMNS = ("sentence1", "sentence2")
_Row = dict[str, str]  # cells by normalized column name


class BenchmarkExample(NamedTuple):
    """An item with its gold answer.

    Attributes:
        item: The premises and the hypothesis.
        gold: A similarity score from 0 to 5, or a label.
        image: The id of the image that the item was written for, if the benchmark names it.
    """

    item: ComparisonItem
    gold: Any
    image: str | None = None


@dataclass
class BenchmarkSplit:
    """The content of one benchmark file.

    Attributes:
        examples: The rows that have a gold answer, in file order.
        skipped_count: The number of rows that have none.
    """

    examples: list[BenchmarkExample] = field(default_factory=list)
    skipped_count: int = 0


def _parse_score(text: str, min_score: int = 0) -> float | None:
    """Rescale a score from `min_score`..5 to 0..5. An empty cell has no score."""
    if not text:
        return None
    try:
        score = float(text.replace(",", "."))
    except ValueError:
        score = -1
    if not min_score <= score <= 5:
        raise InputError(f"the score {text[:40]!r} is not a number from {min_score} to 5")
    return (score - min_score) * 5 / (5 - min_score)


def _parse_label(text: str) -> str | None:
    """Return the NLI label, or None for an empty cell or SNLI's "-"."""
    if (label := text.lower()) not in (*NLI_LABELS, "-", ""):
        raise InputError(f"the label {text[:40]!r} is not one of {', '.join(NLI_LABELS)}")
    return label if label in NLI_LABELS else None


def strip_caption_id(cell: str) -> str:
    """Remove the caption id with which MPE prefixes a premise, as in `7.jpg#0/A dog runs.`"""
    return _CAPTION_ID.sub("", cell)


def _parse_sts_row(row: _Row) -> BenchmarkExample:
    item = validate_item((row["sentence1"], row["sentence2"]))
    return BenchmarkExample(item, _parse_score(row["score"]))


def _parse_sick_relatedness_row(row: _Row) -> BenchmarkExample:
    item = validate_item((row["sentencea"], row["sentenceb"]))
    return BenchmarkExample(item, _parse_score(row["relatednessscore"], min_score=1))


def _parse_sick_entailment_row(row: _Row) -> BenchmarkExample:
    label = row["entailmentlabel" if "entailmentlabel" in row else "entailmentjudgment"]
    item = validate_item((row["sentencea"], row["sentenceb"]))
    return BenchmarkExample(item, _parse_label(label))


def _parse_mpe_row(row: _Row) -> BenchmarkExample:
    premises = [strip_caption_id(row[f"premise{number}"]) for number in range(1, 5)]
    # One published row has spaces instead of its last tab.
    label = row.get("goldlabel") or "".join(row["contradictionjudgments"].split()[1:])
    id_match = _CAPTION_ID.match(row["premise1"])
    item = validate_item((premises, row["hypothesis"]))
    return BenchmarkExample(item, _parse_label(label), id_match and id_match[1])


def _parse_snli_row(row: _Row) -> BenchmarkExample:
    image_id = row.get("captionid", "").partition("#")[0] or None
    item = validate_item((row["sentence1"], row["sentence2"]))
    return BenchmarkExample(item, _parse_label(row["goldlabel"]), image_id)


# Each parser is keyed by a column that only its benchmark has.
_SCORE_PARSERS = {"score": _parse_sts_row, "relatednessscore": _parse_sick_relatedness_row}
_LABEL_PARSERS = {
    "sentencea": _parse_sick_entailment_row,
    "premise1": _parse_mpe_row,
    "sentence1": _parse_snli_row,
}


def _read_lines(path: Path) -> list[str]:
    return read_text(path).removesuffix("\n").split("\n")


def _read_sts_rows(path: Path) -> Iterator[tuple[int, _Row]]:
    """Join an STS.input file with its STS.gs file, and yield each row with its line number."""
    gold_path = path.with_name(path.name.replace(".input.", ".gs."))
    pairs, scores = _read_lines(path), _read_lines(gold_path)
    if any(map(str.strip, pairs[len(scores) :] + scores[len(pairs) :])):
        raise CorpusError(
            path, f"it has {len(pairs)} lines, but {gold_path.name} has {len(scores)}"
        )
    for line_number, (pair, score) in enumerate(zip(pairs, scores, strict=False), 1):
        if pair.strip() or score.strip():
            sentences = zip(_STS_COLUMNS, pair.split("\t"), strict=False)
            yield line_number, dict(sentences, score=score.strip())


def _normalize_row(cells: Iterable[tuple[str, Any]]) -> _Row:
    return {
        normalize_column_name(name): "" if value is None else str(value) for name, value in cells
    }


def _is_benchmark_header(column_names: list[str]) -> bool:
    return any(normalize_column_name(name) in _LABEL_PARSERS for name in column_names)


def _read_rows(path: Path) -> Iterator[tuple[int, _Row]]:
    """Yield each row of JSON Lines, or of a table with a header, with its line number."""
    lines = _read_lines(path)
    if is_json_lines(lines):
        for line_number, record in parse_json_lines(path, lines):
            yield line_number, _normalize_row(record.items())
    elif header := find_header(lines, _is_benchmark_header):
        for line_number, cells in read_table_rows(
            lines, header.line_number, header.delimiter, path
        ):
            if (cells := [cell.strip() for cell in cells]) != header.column_names:
                yield line_number, _normalize_row(zip(header.column_names, cells, strict=False))


def read_benchmark(path: Path, *, scored: bool) -> BenchmarkSplit:
    """Read one file of a benchmark, which is identified by its columns.

    Args:
        path: A SICK, MPE or SNLI file, or an STS.input file with its STS.gs file in one directory.
        scored: Read similarity scores (STS, SICK). If false, read NLI labels (SICK, MPE, SNLI).

    Returns:
        The examples that have a gold answer.

    Raises:
        CorpusError: The file cannot be read, has an invalid row, or has no example.
    """
    split, parsers = BenchmarkSplit(), _SCORE_PARSERS if scored else _LABEL_PARSERS
    parse_row: Callable[[_Row], BenchmarkExample] | None = None
    for line_number, row in _read_sts_rows(path) if ".input." in path.name else _read_rows(path):
        parse_row = parse_row or next((parsers[name] for name in parsers if name in row), None)
        if not parse_row:
            break
        try:
            example = parse_row(row)
        except KeyError as error:
            raise CorpusError(path, f"the row has no field {error}", line_number) from None
        except InputError as error:
            raise CorpusError(path, str(error), line_number) from None
        if example.gold is None:
            split.skipped_count += 1
        else:
            split.examples.append(example)
    if not split.examples:
        formats = "STS.input or SICK" if scored else "SICK, MPE or SNLI"
        raise CorpusError(path, f"no rows with a gold answer, in the format of {formats}")
    return split


def _get_text_key(example: BenchmarkExample) -> frozenset[tuple[str, ...]]:
    """Return a key for the example's texts that ignores their order, case and punctuation."""
    texts = *example.item.premises, str(example.item.hypothesis)
    return frozenset(tuple(re.findall(r"\w+", text.lower())) for text in texts)


def remove_test_overlap(
    train: Iterable[BenchmarkExample], test: Sequence[BenchmarkExample]
) -> list[BenchmarkExample]:
    """Remove the training examples that would leak test data.

    Args:
        train: The training examples.
        test: The test examples.

    Returns:
        The training examples that are of no test image, and whose texts are not those of a test
        example, in any order or case.
    """
    test_keys = set(map(_get_text_key, test))
    test_photo_ids = {normalize_photo_id(example.image) for example in test if example.image}
    return [
        example
        for example in train
        if _get_text_key(example) not in test_keys
        and not (example.image and normalize_photo_id(example.image) in test_photo_ids)
    ]
