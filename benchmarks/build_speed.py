"""Time a full build against a baseline that only parses the same captions with en_core_web_sm."""

import tempfile
from pathlib import Path

import typer

from benchmarks.costs import measure_cost
from denograph.corpus.loader import read_corpus
from training.models import fetch_spacy_model

# Only the tagger and the parser run: no entities, lemmas or attribute rules.
_BASELINE_SCRIPT = """
import sys, spacy
nlp = spacy.load(sys.argv[1], exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
for _ in nlp.pipe(open(sys.argv[2], encoding="utf-8").read().splitlines()): pass
"""


def main(source: Path) -> None:
    images = read_corpus(source).values()
    lines = [" ".join(text.split()) for image in images for text in image.captions]
    with tempfile.TemporaryDirectory() as directory:
        captions_path = Path(directory, "captions.txt")
        captions_path.write_text("\n".join(lines), encoding="utf-8")
        model_path = fetch_spacy_model("en_core_web_sm")
        baseline = measure_cost("en_core_web_sm", "-c", _BASELINE_SCRIPT, model_path, captions_path)
        arguments = "-m", "denograph", "build", source, "-o", Path(directory, "graph"), "--workers"
        serial = measure_cost("one worker", *arguments, 1)
        parallel = measure_cost("two workers", *arguments, 2)
    speedup = serial.wall_seconds / parallel.wall_seconds
    print(f"CPU time against en_core_web_sm: {serial.cpu_seconds / baseline.cpu_seconds:.2f}")
    print(f"two workers against one: {speedup:.2f} times faster")


if __name__ == "__main__":
    typer.run(main)
