"""The commands that compare sentences, and that generate approximate entailment items."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    ITEM_KINDS_HELP,
    graph_argument,
    json_option,
    seed_option,
    text_encoder_option,
)
from denograph.api.cli.similarity_output import print_prediction, print_prediction_rows
from denograph.api.serialization import print_json, serialize_result
from denograph.evaluation.approximate import KINDS, approximate_entailment
from denograph.evaluation.datasets.pairs import read_pairs
from denograph.similarity import Entailment, TextSimilarity
from denograph.similarity.items import MAX_PREMISES, validate_item

_COMMAND_LINE = 0  # the line number of an item that is not from a file


def _add_prediction_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorator in (
        json_option,
        click.option("--head", type=Path, help="A file of fitted heads."),
        text_encoder_option,
        click.option(
            "--file", type=Path, help="A table or JSON Lines file, with one item per row."
        ),
        click.argument("texts", metavar="[TEXT]...", nargs=-1),
        graph_argument,
    ):
        command = decorator(command)
    return command


def _read_items(texts: Sequence[str], file: Path | None, max_premises: int) -> dict[int, Any]:
    """Return the items by line number."""
    if bool(file) == bool(texts) or len(texts) == 1:
        raise click.UsageError("give either two texts, each in quotes, or --file")
    if file:
        return read_pairs(file, max_premises)
    return {_COMMAND_LINE: validate_item((texts[:-1], texts[-1]), max_premises)}


def _print_predictions(lines: Sequence[int], predictions: Sequence[Any], as_json: bool) -> None:
    if lines[0] == _COMMAND_LINE:
        (print_json if as_json else print_prediction)(predictions[0])
    elif as_json:
        for line, prediction in zip(lines, predictions, strict=True):
            print(json.dumps({"line": line, **serialize_result(prediction)}))
    else:
        print_prediction_rows(lines, predictions)


@click.command("sts")
@_add_prediction_options
def score_similarity(
    address: str, texts: Sequence[str], file: Path | None, as_json: bool, **options: Any
) -> None:
    items = _read_items(texts, file, max_premises=1)
    predictions = TextSimilarity(denograph.open(address), **options).predict(items.values())
    _print_predictions(list(items), predictions, as_json)


@click.command("nli")
@_add_prediction_options
@click.option("--describes", is_flag=True, help="Predict approximate entailment instead.")
def predict_entailment(
    address: str,
    texts: Sequence[str],
    file: Path | None,
    as_json: bool,
    describes: bool,
    **options: Any,
) -> None:
    """The last TEXT is the hypothesis, and the others are premises."""
    items = _read_items(texts, file, MAX_PREMISES)
    model = Entailment(denograph.open(address), **options)
    predictions = (model.describes if describes else model.predict)(items.values())
    _print_predictions(list(items), predictions, as_json)


@click.command("items")
@graph_argument
@click.option("--count", default=1000, type=click.IntRange(min=4), help="The maximum item count.")
@click.option("--kind", "kinds", multiple=True, help=f"{ITEM_KINDS_HELP} Default: all.")
@seed_option
def generate_items(address: str, count: int, kinds: Sequence[str], seed: int) -> None:
    """The items come from the graph's captions, and are printed as JSON Lines."""
    items = approximate_entailment(denograph.open(address), count, kinds=kinds or KINDS, seed=seed)
    for (premises, phrase), label, image_id, kind in items:
        fields = {"image": image_id, "kind": kind, "premises": premises, "hypothesis": str(phrase)}
        print(json.dumps({**fields, "key": serialize_result(phrase)["key"], "describes": label}))
