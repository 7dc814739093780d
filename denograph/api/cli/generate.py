"""The commands that generate sentences from concepts, and that fine-tune the generator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.metrics import print_scores
from denograph.api.cli.options import (
    NON_NEGATIVE,
    POSITIVE,
    POSITIVE_FLOAT,
    assets_option,
    graph_argument,
    json_option,
    model_output_option,
    seed_option,
)
from denograph.api.cli.terminal import print_line, print_table
from denograph.api.serialization import print_json
from denograph.evaluation import concept_training
from denograph.generators import Captioner, ConceptGenerator, Generation
from denograph.generators.concepts.inputs import read_concept_sets


def _print_generation(generation: Generation) -> None:
    print_line(generation.text, "bold")
    if generation.missing:
        print_line(f"The model could not fit in: {', '.join(generation.missing)}.")
    if generation.captions:
        print_line()
        rows = [(row.image, row.text, ", ".join(row.concepts)) for row in generation.captions]
        print_table(["image", "caption", "concepts"], rows)


@click.command("generate")
@graph_argument
@click.argument("concepts", metavar="[CONCEPT]...", nargs=-1)
@click.option("--file", type=Path, help="One concept set per line. Prints a sentence for each.")
@click.option("--model", help="A BART or T5 hub name or directory. Default: flan-t5-base.")
@click.option(
    "--captions", type=NON_NEGATIVE, help="Captions in the prompt. Default: 4, or as trained."
)
@click.option(
    "--from-photos", is_flag=True, help="Retrieve photos, and ground in their captioning."
)
@click.option("--captioner", type=Path, help="A trained captioner's directory, for --from-photos.")
@assets_option
@json_option
def generate_sentences(
    address: str,
    concepts: Sequence[str],
    file: Path | None,
    from_photos: bool,
    captioner: Path | None,
    assets: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The sentence covers all concepts, and is grounded in the graph's captions."""
    if bool(file) == bool(concepts):
        raise click.UsageError("give either the concepts or --file")
    concept_sets = read_concept_sets(file) if file else [",".join(concepts)]
    graph = denograph.open(address, assets=assets)
    options["captioner"] = Captioner(graph, captioner) if from_photos or captioner else None
    generations = ConceptGenerator(graph, **options).generate(concept_sets)
    if as_json:
        return print_json(generations if file else generations[0])
    if not file:
        return _print_generation(generations[0])
    for generation in generations:
        print_line(generation.text)


@click.command("concepts")
@graph_argument
@click.argument("data", type=Path)
@model_output_option
@click.option("--model", default="facebook/bart-base", help="The initial BART or T5 checkpoint.")
@click.option(
    "--captions", default=[5], multiple=True, type=POSITIVE, help="Captions per prompt. Repeatable."
)
@click.option("--sweep", is_flag=True, help="Train with 1, 2, 3, 5, 7 and 10 captions.")
@click.option("--epochs", default=3, type=POSITIVE)
@click.option("--examples", type=POSITIVE, help="Train on a random sample of this size.")
@click.option("--batch-size", default=32, type=POSITIVE)
@click.option("--learning-rate", type=POSITIVE_FLOAT, help="The default depends on the model.")
@seed_option
@assets_option
@json_option
def train_concepts(
    address: str, assets: Path | None, sweep: bool, as_json: bool, **options: Any
) -> None:
    """DATA holds CommonGen's files. A grounded and an ungrounded model are trained and compared."""
    if sweep:
        options["captions"] = concept_training.SWEEP_CAPTION_COUNTS
    result = concept_training.train_concepts(denograph.open(address, assets=assets), **options)
    if as_json:
        return print_json(result)
    rows = [
        (caption_count, scores.index(max(scores)) + 1, max(scores))
        for caption_count, scores in result.dev.items()
    ]
    print_table(["captions", "best epoch", "dev ROUGE-2"], rows)
    print_line(f"On the test sets, {result.model}:", "bold")
    print_scores(result.scores, "ungrounded")
    print_line(f"The plot is {result.plot}.")
