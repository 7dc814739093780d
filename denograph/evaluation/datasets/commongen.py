"""Reads and splits CommonGen, and finds the images whose captions would leak its references."""

import random
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from denograph.corpus.files import read_text
from denograph.errors import CorpusError, InputError
from denograph.evaluation.datasets.jsonl import parse_json_lines
from denograph.generators.concepts.inputs import validate_concepts
from denograph.graph.graph import Graph
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    iterate_index_batches,
    pack_pairs,
    sort_unique,
)

TUNING_SET_COUNT = 240
MIN_MATCH_COSINE = 0.9
_FILE_STEMS_BY_SPLIT = {"train": ("train",), "dev": ("valid", "dev")}


class CommonGenItem(NamedTuple):
    """A concept set with its reference sentences.

    Attributes:
        concepts: The words that a sentence must use.
        references: The sentences that annotators wrote for them.
    """

    concepts: list[str]
    references: list[str]


def _find_split_file(directory: Path, split: str, *patterns: str) -> Path | None:
    """Return the first existing file, plain or gzipped, whose name is a pattern with the split."""
    names = [pattern.format(stem) for stem in _FILE_STEMS_BY_SPLIT[split] for pattern in patterns]
    paths = (directory / f"{name}{suffix}" for name in names for suffix in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)


def _read_rows(directory: Path, split: str) -> Iterator[tuple[Path, int, Any, Any]]:
    """Yield each row's file, line number, concepts and sentences, without validation."""
    if path := _find_split_file(directory, split, "commongen.{}.jsonl", "{}.jsonl"):
        for line_number, record in parse_json_lines(path, read_text(path).split("\n")):
            concepts = record.get("concept_set") or record.get("concepts")
            yield path, line_number, concepts, record.get("scene") or [record.get("target")]
        return
    source_path = _find_split_file(directory, split, "{}_src.txt")
    target_path = _find_split_file(directory, split, "{}_trg.txt")
    if not source_path or not target_path:
        stem = _FILE_STEMS_BY_SPLIT[split][0]
        raise InputError(
            f"{directory} has neither {stem}_src.txt with {stem}_trg.txt, nor {split}.jsonl"
        )
    sources, targets = (read_text(path).rstrip().split("\n") for path in (source_path, target_path))
    if len(sources) != len(targets):
        raise CorpusError(
            target_path, f"{len(targets):,} lines, but {source_path.name} has {len(sources):,}"
        )
    for line_number, (concepts, sentence) in enumerate(zip(sources, targets, strict=True), 1):
        if concepts.strip() or sentence.strip():
            yield source_path, line_number, concepts, [sentence]


def _read_row_items(directory: Path, split: str) -> Iterator[CommonGenItem]:
    for path, line_number, concepts, sentences in _read_rows(directory, split):
        references = sentences if isinstance(sentences, list) else [sentences]
        if not all(isinstance(text, str) and text.strip() for text in references):
            raise CorpusError(path, "this concept set has no sentence", line_number)
        try:
            yield CommonGenItem(validate_concepts(concepts), [text.strip() for text in references])
        except InputError as error:
            raise CorpusError(path, str(error), line_number) from error


def read_commongen(directory: Path, split: str) -> list[CommonGenItem]:
    """Read a split of CommonGen.

    Args:
        directory: Has the split as JSON Lines, or as `*_src.txt` with `*_trg.txt`.
        split: "train" or "dev".

    Returns:
        The items in file order. Consecutive rows of one concept set are merged into one item.

    Raises:
        InputError: The split's files are missing.
        CorpusError: A row is invalid, or the two text files differ in length.
    """
    groups = groupby(_read_row_items(directory, split), lambda item: item.concepts)
    return [
        CommonGenItem(concepts, [reference for item in group for reference in item.references])
        for concepts, group in groups
    ]


def split_dev(items: Sequence[CommonGenItem]) -> tuple[list[CommonGenItem], list[CommonGenItem]]:
    """Divide the dev split into tuning and test items, with a fixed seed.

    Args:
        items: The dev split.

    Returns:
        `TUNING_SET_COUNT` tuning items, or half if that is fewer, and the rest as test items.

    Raises:
        InputError: There are fewer than 4 items.
    """
    shuffled, tuning_count = list(items), min(TUNING_SET_COUNT, len(items) // 2)
    if tuning_count < 2:
        raise InputError(f"the dev file has {len(items)} concept sets, but at least 4 are required")
    random.Random(0).shuffle(shuffled)
    return shuffled[:tuning_count], shuffled[tuning_count:]


def _prune_low_weights(vectors: Any) -> Any:
    """Keep each row's largest weights. A text with none of those words cannot match the row."""
    pruned = vectors.copy()
    for start, end in zip(pruned.indptr[:-1], pruned.indptr[1:], strict=True):
        weights = pruned.data[start:end]
        order = np.argsort(weights)
        weights[order[np.cumsum(weights[order] ** 2) < MIN_MATCH_COSINE**2 - 1e-6]] = 0
    pruned.eliminate_zeros()
    return pruned


def find_leaking_images(graph: Graph, items: Sequence[CommonGenItem]) -> list[Array]:
    """Find the images that have a reference sentence among their captions.

    A caption matches a reference if their TF-IDF cosine is at least `MIN_MATCH_COSINE`.

    Args:
        graph: The graph whose captions are searched.
        items: Items with at least one reference in total.

    Returns:
        For each item, the sorted numbers of the images that match one of its references.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    corpus, caption_numbers = graph.phrase_index.corpus, np.arange(graph.manifest.captions)
    captions = corpus.get_caption_texts(caption_numbers)
    references = [reference for item in items for reference in item.references]
    item_indices = np.repeat(np.arange(len(items)), [len(item.references) for item in items])
    vectors = TfidfVectorizer(token_pattern=r"\w+").fit_transform(captions + references)
    caption_vectors, reference_vectors = vectors[: len(captions)], vectors[len(captions) :]
    inverted_index = _prune_low_weights(caption_vectors).T.tocsr()
    image_numbers, pairs = corpus.get_caption_images(caption_numbers), []
    for batch in iterate_index_batches(len(references), 512):
        candidates = (reference_vectors[batch] @ inverted_index).tocoo()
        reference_rows, caption_rows = batch[candidates.row], candidates.col
        products = reference_vectors[reference_rows].multiply(caption_vectors[caption_rows])
        is_match = np.ravel(products.sum(axis=1)) >= MIN_MATCH_COSINE
        matched_items = item_indices[reference_rows[is_match]]
        pairs.append(pack_pairs(matched_items, image_numbers[caption_rows[is_match]]))
    images_by_item = RaggedArray.from_pairs(sort_unique(np.concatenate(pairs)), len(items))
    return [images_by_item.get_row(index) for index in range(len(items))]
