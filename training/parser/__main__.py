"""Trains the built-in caption parser: `python -m training.parser DATA WORK`."""

import gc
import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import typer
from spacy.vocab import Vocab
from thinc.api import NumpyOps, set_current_ops
from threadpoolctl import threadpool_limits

from denograph.reducers.morphology import get_morphology
from denograph.reducers.parser import BUILTIN_PARSER_DIRECTORY, load_pipeline
from training.parser import student, teacher
from training.parser.augmentation import Augmenter
from training.parser.corrections import correct_compound_verb
from training.parser.sentences import load_training_sentences
from training.parser.trees import Tree, convert_doc_to_tree

BASE_LEARNING_RATE = 0.003
FINETUNING_LEARNING_RATE = 0.0005
FINETUNING_EPOCHS = 3
FINETUNING_SENTENCE_COUNT = 60_000


@cache
def _lemmatize_word(word: str, tag: str) -> str:
    return "person" if word.lower() == "people" else get_morphology().lemmatize(word.lower(), tag)


def _is_inflected_verb(word: str) -> bool:
    return bool(get_morphology().find_stems(word.lower(), "v"))


def _find_noun_like_verbs(trees: list[Tree]) -> list[str]:
    """Return the lemmas that occur at least five times as present participles, and are nouns."""
    counts = Counter(
        _lemmatize_word(node.text, node.tag) for tree in trees for node in tree if node.tag == "VBG"
    )
    return sorted(
        verb
        for verb, count in counts.items()
        if count >= 5 and get_morphology().has_word_class(verb, "n")
    )


def main(
    data_directory: Path,
    work_directory: Path,
    epochs: int = 9,
    base: Path | None = None,
    out: Path = BUILTIN_PARSER_DIRECTORY,
) -> None:
    """Train the parser on the corpora in DATA, and write it to --out.

    WORK stores the teacher's parses and each stage's weights. With --base, a pipeline from the
    first stage, only the second stage runs.
    """
    sentences = load_training_sentences(data_directory)[
        : FINETUNING_SENTENCE_COUNT if base else None
    ]
    teacher.parse_to_shards(sentences, work_directory / "train")
    docs = teacher.load_shards(work_directory / "train", Vocab())[: len(sentences)]
    trees = [correct_compound_verb(convert_doc_to_tree(doc), _is_inflected_verb) for doc in docs]
    del docs
    gc.freeze()
    set_current_ops(NumpyOps(use_blis=False))
    threadpool_limits(1)  # matrix products this small are slower on several threads
    augmenter = Augmenter(_lemmatize_word, _find_noun_like_verbs(trees), seed=0)
    nlp = load_pipeline(base) if base else student.create_pipeline()
    if not base:
        student.initialize_pipeline(nlp, trees, augmenter)
        student.train_pipeline(
            nlp, trees, augmenter, epochs, BASE_LEARNING_RATE, work_directory / "base"
        )
    augmenter.adds_constructions = True
    student.train_pipeline(
        nlp,
        trees[:FINETUNING_SENTENCE_COUNT],
        augmenter,
        FINETUNING_EPOCHS,
        FINETUNING_LEARNING_RATE,
        work_directory / "finished",
    )
    shutil.rmtree(out, ignore_errors=True)
    student.save_pipeline(nlp, out)


if __name__ == "__main__":
    typer.run(main)
