"""Trains the small spaCy tagger and parser on the teacher's trees."""

import random
from collections.abc import Iterator
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.strings import StringStore
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch
from thinc.api import Adam
from tqdm import tqdm

from denograph.reducers.parser import BUILTIN_PARSER_NAME
from training.parser.augmentation import Augmenter
from training.parser.trees import Tree, convert_tree_to_doc

WIDTH = 64
DEPTH = 4
BATCH_SIZE = 96
WARMUP_FRACTION = 0.02
# The learning rate is updated after this many trees.
SCHEDULE_INTERVAL = 2000
INITIALIZATION_TREE_COUNT = 40_000


def create_pipeline() -> Language:
    """Return an untrained pipeline of a tagger and a parser that share one encoder."""
    nlp = spacy.blank("en")
    encoder = {
        "@architectures": "spacy.Tok2Vec.v2",
        "embed": {
            "@architectures": "spacy.MultiHashEmbed.v2",
            "width": WIDTH,
            "attrs": ["NORM", "SUFFIX", "SHAPE"],
            "rows": [12000, 2000, 200],
            "include_static_vectors": False,
        },
        "encode": {
            "@architectures": "spacy.MaxoutWindowEncoder.v2",
            "width": WIDTH,
            "depth": DEPTH,
            "window_size": 1,
            "maxout_pieces": 2,
        },
    }
    listener = {"@architectures": "spacy.Tok2VecListener.v1", "width": WIDTH, "upstream": "*"}
    tagger = {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}
    parser = {
        "@architectures": "spacy.TransitionBasedParser.v2",
        "state_type": "parser",
        "extra_state_tokens": False,
        "hidden_width": WIDTH,
        "maxout_pieces": 2,
        "use_upper": True,
        "tok2vec": listener,
    }
    nlp.add_pipe("tok2vec", config={"model": encoder})
    nlp.add_pipe("tagger", config={"model": tagger})
    nlp.add_pipe("parser", config={"model": parser, "min_action_freq": 30})
    return nlp


def _generate_examples(nlp: Language, trees: list[Tree], augmenter: Augmenter) -> Iterator[Example]:
    """Yield an example for each tree, and one for a random variant of it."""
    for tree, next_tree in zip(trees, trees[1:] + trees[:1], strict=True):
        variants = tree, augmenter.sample_variant(tree, next_tree)
        for variant in map(augmenter.simulate_reader_input, variants):
            if variant:
                gold = convert_tree_to_doc(variant, nlp.vocab)
                words = [node.text for node in variant]
                spaces = [bool(token.whitespace_) for token in gold]
                yield Example(Doc(nlp.vocab, words=words, spaces=spaces), gold)


def save_pipeline(nlp: Language, output_directory: Path) -> None:
    """Save `nlp` under the name that identifies the built-in parser."""
    nlp.meta.update(
        name=BUILTIN_PARSER_NAME, version="1.0.0", description="Tagger and parser for captions"
    )
    nlp.to_disk(output_directory)
    # Of the vocabulary, only the labels are needed. The rest is the training text's words.
    StringStore(label for labels in nlp.pipe_labels.values() for label in labels).to_disk(
        output_directory / "vocab" / "strings.json"
    )


def initialize_pipeline(nlp: Language, trees: list[Tree], augmenter: Augmenter) -> None:
    """Set the label inventories from `trees`, and initialize the weights with a fixed seed."""
    fix_random_seed(0)
    for tag in sorted({node.tag for tree in trees for node in tree}):
        nlp.get_pipe("tagger").add_label(tag)  # type: ignore[attr-defined]
    examples = list(_generate_examples(nlp, trees[:INITIALIZATION_TREE_COUNT], augmenter))
    nlp.initialize(lambda: examples)


def train_pipeline(
    nlp: Language,
    trees: list[Tree],
    augmenter: Augmenter,
    epochs: int,
    learning_rate: float,
    output_directory: Path,
) -> None:
    """Train a pipeline in place.

    Args:
        nlp: An initialized pipeline.
        trees: The training trees.
        augmenter: Generates new variants of the trees in each epoch.
        epochs: The number of passes over `trees`.
        learning_rate: The peak rate. After a linear warmup, it decays linearly to almost zero.
        output_directory: Where the pipeline is saved after each epoch.
    """
    optimizer = Adam(learning_rate, L2=0.01, grad_clip=1.0, use_averages=False)
    rng = random.Random(0)
    for epoch in range(epochs):
        trees = rng.sample(trees, len(trees))
        starts = range(0, len(trees), SCHEDULE_INTERVAL)
        for start in tqdm(starts, desc=f"epoch {epoch + 1}", mininterval=30):
            progress = (epoch + (start + SCHEDULE_INTERVAL // 2) / len(trees)) / epochs
            scale = max(0.005, min(progress / WARMUP_FRACTION, 1 - progress))
            optimizer.learn_rate = learning_rate * scale
            examples = _generate_examples(nlp, trees[start : start + SCHEDULE_INTERVAL], augmenter)
            for batch in minibatch(examples, BATCH_SIZE):
                nlp.update(batch, sgd=optimizer, drop=0.0)
        save_pipeline(nlp, output_directory)
