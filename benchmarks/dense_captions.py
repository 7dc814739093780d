"""Measure the build cost per word of product listings with many adjectives, relative to COCO.

python -m benchmarks.dense_captions COCO_CAPTIONS_JSON
"""

import random
import tempfile
import time
from pathlib import Path
from string import ascii_lowercase

import typer

import denograph
from denograph.reducers.morphology import get_morphology

NOUNS = "shirt jacket sneaker sofa lamp backpack bicycle teapot blanket guitar".split()


def generate_listings(adjective_count: int, vocabulary_size: int) -> list[tuple[str, str]]:
    """Return 1,000 listings of `adjective_count` random adjectives, each in two colours."""
    rng, morphology = random.Random(0), get_morphology()
    common_words = [
        word for letter in ascii_lowercase for word in morphology.list_common_words(letter)
    ]
    # The parser takes rare adjectives and participles for nouns and verbs, which are cheaper.
    adjectives = [
        word for word in common_words if set(morphology.word_classes[word]) in ({"a"}, {"a", "r"})
    ]
    adjectives = [word for word in adjectives if not word.endswith(("ed", "ing"))]
    vocabulary = rng.sample(adjectives, vocabulary_size)
    pairs = []
    for number in range(1000):
        modifiers = ", ".join(rng.sample(vocabulary, adjective_count))
        noun = rng.choice(NOUNS)
        pairs += [
            (f"{number}-{colour}", f"A {modifiers} {colour} {noun}.") for colour in ("red", "blue")
        ]
    return pairs


def measure_build(source: Path | list[tuple[str, str]]) -> tuple[float, float, int]:
    """Return the CPU seconds per word, the bytes per word, and the number of phrases."""
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.process_time()
        with denograph.build(source, directory, workers=1, progress=False) as graph:
            seconds = time.process_time() - start_time
            captions = [text for image in graph.select().images() for text in image.captions]
            word_count = sum(len(text.split()) for text in captions)
            size = sum(path.stat().st_size for path in Path(directory).rglob("*.arrow"))
            return seconds / word_count, size / word_count, graph.manifest.phrases


def main(coco: Path) -> None:
    denograph.read("Load the parser before timing.")
    coco_seconds, coco_bytes, _ = measure_build(coco)
    print(f"COCO: {coco_seconds * 1e6:.0f} µs and {coco_bytes:.0f} bytes per word")
    for adjective_count, vocabulary_size in (24, 40), (24, 200), (8, 200), (3, 200):
        seconds, size, phrase_count = measure_build(
            generate_listings(adjective_count, vocabulary_size)
        )
        print(
            f"{adjective_count} of {vocabulary_size} adjectives: {phrase_count:,} phrases, "
            f"{seconds / coco_seconds:.1f}x the time, {size / coco_bytes:.1f}x the disk space"
        )


if __name__ == "__main__":
    typer.run(main)
