"""Measure the false discoveries, sensitivity and speed of `compare` on random corpus halves."""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import typer
from sklearn.feature_extraction.text import CountVectorizer

import denograph
from benchmarks.timing import compare_with_baseline, create_command_job
from denograph.corpus.records import Image

_BASELINE_SCRIPT = """
import gzip, sys
from sklearn.feature_extraction.text import CountVectorizer
texts = [line.split("\\t")[1] for line in gzip.open(sys.argv[1], "rt")]
CountVectorizer(ngram_range=(1, 2)).fit_transform(texts)
"""


def _sample_half(image_ids: list[str], seed: int) -> list[str]:
    return random.Random(seed).sample(image_ids, len(image_ids) // 2)


def _build_with_planted_phrase(
    images: list[Image], image_ids: list[str], directory: str
) -> denograph.Graph:
    """Append a sentence to the first caption of 1% of `image_ids`, and build the graph."""
    target_ids = set(image_ids[: len(image_ids) // 100])
    for image in images:
        if image.id in target_ids:
            image.captions[0] += " A clown juggles a pineapple."
    return denograph.build([(image.id, image.captions) for image in images], directory)


def main(graph: str, captions: Path, halvings: int = 10) -> None:
    """CAPTIONS is the gzipped .token file that GRAPH was built from."""
    open_graph = denograph.open(graph)
    image_ids = open_graph.image_ids()
    images = open_graph.store.get_images(np.arange(open_graph.manifest.images))
    false_discoveries = sum(
        open_graph.compare(_sample_half(image_ids, seed)).significant for seed in range(halvings)
    )
    print(f"significant phrases in {halvings} random halvings: {false_discoveries}", flush=True)

    texts = [text for image in images for text in image.captions]
    halves = (_sample_half(image_ids, seed) for seed in range(100, 200))
    vectorizer = CountVectorizer(ngram_range=(1, 2))
    for name, job in {
        "two halves": lambda: denograph.open(graph).compare(next(halves)),
        "woman against man": lambda: denograph.open(graph).compare("woman", "man"),
        "slice of a half": lambda: denograph.open(graph).slice(next(halves)),
    }.items():
        compare_with_baseline(
            f"{name}, CountVectorizer", job, lambda: vectorizer.fit_transform(texts), 5
        )
    compare_with_baseline(
        "denograph compare GRAPH man, CountVectorizer script",
        create_command_job(Path(sys.executable).with_name("denograph"), "compare", graph, "man"),
        create_command_job(sys.executable, "-c", _BASELINE_SCRIPT, captions),
        5,
    )

    with tempfile.TemporaryDirectory() as directory:
        half = _sample_half(image_ids, 0)
        for row in _build_with_planted_phrase(images, half, directory).compare(half).rows:
            print(f"planted: {row.text}, {row.count_a} against {row.count_b}, q {row.q:.0e}")


if __name__ == "__main__":
    typer.run(main)
