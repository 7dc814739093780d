"""Sample (caption, derived phrase) pairs from Flickr30k for annotation."""

import random
from itertools import islice
from pathlib import Path

import typer

import denograph
from denograph.reducers.lexicon import get_lexicon
from denograph.reducers.reduction import iterate_reductions
from training.parser.sentences import load_flickr30k


def main(data_directory: Path, split: str = "val", pairs: int = 300, seed: int = 0) -> None:
    """Print one phrase per random caption, sampled uniformly from its first 2,000 reductions."""
    rng = random.Random(seed)
    captions = rng.sample(load_flickr30k(data_directory, split), pairs)
    for number, reading in enumerate(denograph.read_many(captions), 1):
        reductions = islice(iterate_reductions(reading, get_lexicon()), 2000)
        phrases = [reduction.phrase for reduction in reductions] or [reading.phrase]
        print(number, reading.text, rng.choice(phrases), sep="\t")


if __name__ == "__main__":
    typer.run(main)
