"""Measure how the bundled parser and en_core_web_sm agree with the teacher on held-out captions."""

from pathlib import Path
from typing import Annotated

import typer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from denograph.reducers.parser import BUILTIN_PARSER_DIRECTORY, Parser
from training.models import fetch_spacy_model
from training.parser import teacher
from training.parser.sentences import load_coco_val, load_flickr30k


def _has_verb(doc: Doc) -> bool:
    return any(token.tag_.startswith("VB") for token in doc)


def measure_agreement(parser: Parser, gold_docs: list[Doc]) -> str:
    """Return a summary of the labelled attachment score and the rate of missed verbs.

    Punctuation is not scored, as in spaCy's evaluation. A tokenization mismatch is an error.
    """
    token_count = correct_count = missed_verb_count = 0
    predicted_docs = parser.parse_to_docs(doc.text for doc in gold_docs)
    for gold, predicted in zip(gold_docs, predicted_docs, strict=True):
        arcs = {(token.idx, token.head.idx, token.dep_) for token in predicted}
        tokens = [token for token in gold if token.dep_ != "punct"]
        token_count += len(tokens)
        correct_count += sum((token.idx, token.head.idx, token.dep_) in arcs for token in tokens)
        missed_verb_count += _has_verb(gold) and not _has_verb(predicted)
    return (
        f"heads and labels {correct_count / token_count:.2%}, "
        f"verb missed {missed_verb_count / len(gold_docs):.2%}"
    )


def main(
    data_directory: Path,
    work_directory: Path,
    parser_directory: Annotated[Path, typer.Option("--own")] = BUILTIN_PARSER_DIRECTORY,
) -> None:
    """DATA_DIRECTORY contains the corpora. WORK_DIRECTORY caches the teacher's parses."""
    parsers = {
        "denograph": Parser(str(parser_directory)),
        "en_core_web_sm": Parser(fetch_spacy_model("en_core_web_sm")),
    }
    for split, texts in (
        ("flickr30k-val", load_flickr30k(data_directory, "val")),
        ("coco-val", load_coco_val(data_directory)),
    ):
        teacher.parse_to_shards(texts, work_directory / split)
        gold_docs = teacher.load_shards(work_directory / split, Vocab())
        for name, parser in parsers.items():
            print(f"{split:14} {name:15} {measure_agreement(parser, gold_docs)}")


if __name__ == "__main__":
    typer.run(main)
