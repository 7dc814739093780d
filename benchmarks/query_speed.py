"""Time the queries of a built graph, each against a baseline."""

import random
import sys
import tempfile
from math import log
from pathlib import Path
from typing import Any

import numpy as np
import typer
from scipy import sparse

import denograph
from benchmarks.timing import compare_with_baseline, create_command_job


def _benchmark_npmi_many(graph: denograph.Graph, min_images: int, seed: int) -> None:
    """Compare `npmi_many` with Python sets that are already in memory, keyed by phrase text."""
    phrases, image_count = graph.phrases(min_images=min_images), graph.manifest.images
    weights = [phrase.count for phrase in phrases]
    texts = random.Random(seed).choices([phrase.text for phrase in phrases], weights, k=200_000)
    pairs = list(zip(texts[::2], texts[1::2], strict=True))
    phrase_index = graph.phrase_index
    denotations = {
        text: set(phrase_index.get_image_numbers(phrase_index.resolve_query(text)).tolist())
        for text in set(texts)
    }

    def score_with_sets() -> list[float]:
        scores = []
        for a, b in pairs:
            first, second = denotations[a], denotations[b]
            if not (overlap := len(first & second)):
                scores.append(-1.0)
            else:
                pmi = log(image_count * overlap / (len(first) * len(second)))
                scores.append(pmi / log(image_count / overlap))
        return scores

    np.testing.assert_allclose(graph.npmi_many(pairs), score_with_sets())
    name = f"100,000 nPMI, phrases of {min_images}+ images, Python sets"
    compare_with_baseline(name, lambda: graph.npmi_many(pairs), score_with_sets, 7)


def _benchmark_related(graph: denograph.Graph, seed: int) -> None:
    """Compare `related` with two SciPy baselines, which return a top ten without filtering.

    The first multiplies the phrase-by-image matrix by the query's vector. The second uses a
    transposed copy of the matrix, and so reads only the query's images. No query is repeated.
    """
    image_count, phrases = graph.manifest.images, graph.phrases(min_images=10)
    postings = graph.store.get_phrase_images(graph.phrase_index.find_phrase_numbers(phrases))
    ones = np.ones(len(postings.values), np.int32)
    matrix = sparse.csr_array((ones, postings.values, postings.offsets.astype(np.int32)))
    transposed, counts = matrix.T.tocsr(), postings.sizes

    def select_top_ten(query: int, candidates: Any, overlaps: Any) -> object:
        pmi = np.log(image_count * (overlaps / counts[query]) / counts[candidates])
        scores = pmi / np.log(image_count / overlaps)
        return candidates[np.argpartition(-scores, min(10, len(scores) - 1))[:10]]

    def rank_by_product(query: int) -> object:
        overlaps = matrix @ matrix[[query]].toarray()[0]
        candidates = np.flatnonzero(overlaps)
        return select_top_ten(query, candidates, overlaps[candidates])

    def rank_by_rows(query: int) -> object:
        overlaps = matrix[[query]] @ transposed
        return select_top_ten(query, overlaps.indices, overlaps.data)

    frequency_bands = ("common", 2000, image_count), ("mid-frequency", 200, 2000), ("rare", 10, 30)
    baselines = ("product", rank_by_product), ("rows", rank_by_rows)
    for band_name, min_count, max_count in frequency_bands:
        band = [row for row, phrase in enumerate(phrases) if min_count <= phrase.count < max_count]
        queries = random.Random(seed).sample(band, 60)
        for offset, (baseline_name, baseline) in enumerate(baselines):
            graph_rows, baseline_rows = iter(queries[offset::2]), iter(queries[offset::2])
            compare_with_baseline(
                f"related, {band_name} phrases, SciPy {baseline_name}",
                lambda rows=graph_rows: graph.related(phrases[next(rows)].text),
                lambda rows=baseline_rows, baseline=baseline: baseline(next(rows)),
                30,
            )


def main(graph: str, seed: int = 0) -> None:
    open_graph = denograph.open(graph)
    with tempfile.TemporaryDirectory() as sample_directory:
        denograph.build(denograph.SAMPLE, sample_directory)
        compare_with_baseline(
            "open, against the 210-image sample",
            lambda: denograph.open(graph),
            lambda: denograph.open(sample_directory),
            101,
        )
    for min_images in (1, 10):
        _benchmark_npmi_many(open_graph, min_images, seed)
    _benchmark_related(open_graph, seed)
    executable = Path(sys.executable).with_name("denograph")
    import_spacy = create_command_job(sys.executable, "-c", "import spacy")
    for command, *phrases in ("show", "dog run"), ("related", "dog run"), ("npmi", "dog", "ball"):
        job = create_command_job(executable, command, graph, *phrases)
        compare_with_baseline(f"denograph {command}, import spacy", job, import_spacy, 11)


if __name__ == "__main__":
    typer.run(main)
