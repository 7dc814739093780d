"""Measure how build cost scales with corpus size, duplicate captions and atypical captions."""

import csv
import random
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, count, islice
from pathlib import Path

import typer

import denograph
from benchmarks.costs import Cost, measure_cost
from benchmarks.timing import measure_median_times
from denograph.corpus.loader import read_corpus

app = typer.Typer()
_PREDICATE_BOUNDARY = re.compile(r" (?=(?:is|are|(?!cloth|build|some|string)\w{3,}ing) )")
_FLICKR30K_FILE = "flickr30k/train.token.gz"
_COCO_FILE = "coco/captions_val2017.json.gz"
_CORPUS_FILES = _FLICKR30K_FILE, _COCO_FILE, "flickr8k/Flickr8k.token.txt.gz"

type CaptionPairs = Iterable[tuple[str, str]]


def _read_pairs(path: Path) -> list[tuple[str, str]]:
    return [(image.id, text) for image in read_corpus(path).values() for text in image.captions]


def generate_recombined_pairs(data_directory: Path) -> Iterator[tuple[str, str]]:
    """Yield unique captions that join one real image's subjects with another's predicates."""
    splits_by_image: dict[str, list[list[str]]] = {}
    seen_texts, rng = set(), random.Random(0)
    for image_id, text in (
        pair for name in _CORPUS_FILES for pair in _read_pairs(data_directory / name)
    ):
        seen_texts.add(text := " ".join(text.split()))
        if len(parts := _PREDICATE_BOUNDARY.split(text, 1)) > 1:
            splits_by_image.setdefault(image_id, []).append(parts)
    images = [splits for splits in splits_by_image.values() if len(splits) > 2]
    for number in count():
        subject_image, predicate_image = rng.sample(images, 2)
        texts = (
            f"{rng.choice(subject_image)[0]} {rng.choice(predicate_image)[1]}" for _ in range(50)
        )
        for text in islice((text for text in texts if text not in seen_texts), 5):
            seen_texts.add(text)
            yield f"{number}.jpg", text


def _write_pairs(path: Path, pairs: CaptionPairs) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("image", "caption"), *pairs])
    return path


def _measure_build(work_directory: Path, name: str, pairs: CaptionPairs) -> Cost:
    source, graph_directory = (
        _write_pairs(work_directory / f"{name}.csv", pairs),
        work_directory / f"{name}.graph",
    )
    cost = measure_cost(name, "-m", "denograph", "build", source, "-o", graph_directory)
    manifest = denograph.open(graph_directory).manifest
    byte_count = sum(path.stat().st_size for path in graph_directory.glob("*/*"))
    print(
        f"  {manifest.captions:,} captions ({manifest.unread} unread), {manifest.phrases:,} "
        f"phrases, {manifest.edges:,} edges, {byte_count / 1e9:.2f} GB on disk",
        flush=True,
    )
    return cost


def _compare_query_times(small_directory: Path, large_directory: Path) -> None:
    graphs = denograph.open(small_directory), denograph.open(large_directory)
    frequent_phrases = graphs[0].phrases(min_images=10)
    phrases = random.Random(0).sample(frequent_phrases, min(200, len(frequent_phrases)))
    for name, run_query in {
        "count": lambda graph, text: graph.interpret(text),
        "denotation's ids": lambda graph, text: list(graph.denotation(text)),
        "nPMI with `dog`": lambda graph, text: graph.npmi(text, "dog"),
        "related": lambda graph, text: graph.related(text),
    }.items():
        small_ms, large_ms = measure_median_times(
            [partial(run_query, graph, phrase.text) for graph in graphs] for phrase in phrases
        )
        print(f"{name:20} {small_ms:.2f} ms, {large_ms:.2f} ms: {large_ms / small_ms:.1f} times")
    sizes = [sum(len(graph.denotation(phrase)) for phrase in phrases) for graph in graphs]
    print(f"their denotations grow {sizes[1] / sizes[0]:.1f} times")


@app.command("growth")
def measure_growth(data_directory: Path, work_directory: Path, captions: int = 1_500_000) -> None:
    """Compare a graph of CAPTIONS recombined captions with a graph of a tenth of them."""
    pairs = list(islice(generate_recombined_pairs(data_directory), captions))
    small = _measure_build(work_directory, "tenth", pairs[: captions // 10])
    large = _measure_build(work_directory, "whole", pairs)
    cpu_ratio = large.cpu_seconds / small.cpu_seconds
    print(f"ten times the captions: {cpu_ratio:.1f} times the CPU time")
    _compare_query_times(work_directory / "tenth.graph", work_directory / "whole.graph")


@app.command("adding")
def measure_addition(data_directory: Path, work_directory: Path) -> None:
    """Compare a Flickr30k build with adding 1% to it, and with a build of duplicated captions."""
    pairs = _read_pairs(data_directory / _FLICKR30K_FILE)
    build = _measure_build(work_directory, "flickr30k", pairs)
    new_pairs = _read_pairs(data_directory / "flickr30k/val.token")[: len(pairs) // 100]
    source = _write_pairs(work_directory / "more.csv", new_pairs)
    addition = measure_cost(
        "adding 1%", "-m", "denograph", "add", work_directory / "flickr30k.graph", source
    )
    print(
        f"  of the build: CPU {addition.cpu_seconds / build.cpu_seconds:.0%}, "
        f"wall {addition.wall_seconds / build.wall_seconds:.0%}"
    )
    duplicates = [(f"copy of {image_id}", text) for image_id, text in pairs]
    cpu_ratio = (
        _measure_build(work_directory, "twice", pairs + duplicates).cpu_seconds / build.cpu_seconds
    )
    print(f"each caption under a second id: {cpu_ratio:.2f} times the CPU time")


@app.command("odd")
def measure_atypical_captions(data_directory: Path, work_directory: Path) -> None:
    """Build sentences, paragraphs, pages, recombined alt-text and identical captions."""
    images = list(read_corpus(data_directory / _COCO_FILE).values())
    sentences = [(image.id, text) for image in images for text in image.captions]
    _measure_build(work_directory, "sentences", sentences)
    _measure_build(
        work_directory, "paragraphs", [(image.id, ". ".join(image.captions)) for image in images]
    )
    pages = [
        (group[0].id, ". ".join(text for image in group for text in image.captions)[:5000])
        for group in batched(images, 15, strict=False)
    ]
    _measure_build(work_directory, "pages", pages)
    alt_texts = [
        text.split() for _, text in _read_pairs(data_directory / "formats/conceptual_captions.tsv")
    ]
    rng, recombined_pairs = random.Random(0), []
    for number in range(25_000):
        first, second = rng.sample(alt_texts, 2)
        words = first[: len(first) // 2] + second[len(second) // 2 :]
        recombined_pairs.append((str(number), " ".join(words)))
    _measure_build(work_directory, "alt-text", recombined_pairs)
    identical_pairs = [(str(number), images[0].captions[0]) for number in range(25_000)]
    _measure_build(work_directory, "identical", identical_pairs)


if __name__ == "__main__":
    app()
