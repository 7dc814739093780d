"""The commands that caption photos, and that train and score captioners."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    POSITIVE,
    POSITIVE_FLOAT,
    amr_parser_option,
    assets_option,
    graph_argument,
    image_encoder_option,
    json_option,
    model_output_option,
    overwrite_option,
    photos_option,
    seed_option,
)
from denograph.api.cli.terminal import print_line, print_skipped, print_table
from denograph.api.serialization import print_json
from denograph.evaluation import caption_report, caption_training
from denograph.generators import Caption, Captioner
from denograph.generators.captioning.corpus import write_corpus
from denograph.generators.captioning.roles import Roles

_model_option = click.option("--model", type=Path, help="The directory of a trained captioner.")
_boxes_option = click.option(
    "--boxes", type=Path, help="A directory or archive in the format of Flickr30k Entities."
)


def _parse_role_boxes(
    _context: Any, _parameter: Any, values: Sequence[str]
) -> list[tuple[str, list[float]]]:
    pairs = [value.replace(":", "=").partition("=")[::2] for value in values]
    try:
        return [(role, list(map(float, box.split(",")))) for role, box in pairs]
    except ValueError:
        raise click.BadParameter("write it as ARG0=left,top,right,bottom") from None


def _print_captions(captions: list[Caption]) -> None:
    if len(captions) != 1:
        for caption in captions:
            if caption.text:
                print_line(f"{caption.photo}: {caption.text}")
        return
    (caption,) = captions
    if caption.text:
        print_line(caption.text, "bold")
    if caption.neighbours:
        print_line()
        if rows := [(phrase.text, phrase.share) for phrase in caption.phrases]:
            print_table(["phrase", "share"], rows)
        image_ids = ", ".join(neighbour.image for neighbour in caption.neighbours)
        print_line(f"Nearest photos: {image_ids}", "dim")


@click.command("caption")
@graph_argument
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=Path)
@_model_option
@click.option(
    "--box",
    "role_boxes",
    multiple=True,
    callback=_parse_role_boxes,
    metavar="ROLE=L,T,R,B",
    help="A role's box in pixels, for a ReCAP model. Repeatable.",
)
@click.option("--predicate", help="The main verb, for a ReCAP model.")
@click.option("--decoding", help="beam, greedy or sample. Default: beam, or greedy for ReCAP.")
@click.option("--beam", type=POSITIVE, help="The beam width. Default: 20.")
@seed_option
@click.option("-o", "--output", type=Path, help="Write a directory's captions to a .jsonl corpus.")
@overwrite_option
@assets_option
@json_option
def caption_photos(
    address: str,
    photos: Sequence[Path],
    role_boxes: list[Any],
    predicate: str | None,
    output: Path | None,
    overwrite: bool,
    assets: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Without --model, captions come from the nearest neighbours in the graph."""
    roles = Roles(role_boxes, predicate) or None
    if output and (roles or len(photos) > 1):
        raise click.UsageError("--output takes one directory of photos, and no roles")
    captioner = Captioner(denograph.open(address, assets=assets), **options)
    if output:
        summary = write_corpus(captioner, photos[0], output, overwrite=overwrite)
        if as_json:
            print_json(summary)
        else:
            print_line(
                f"{output} has {summary.new:,} new captions, and {summary.kept:,} from before."
            )
            print_skipped(summary.skipped, "photo")
        has_captions = bool(summary.new or summary.kept)
    else:
        captions = captioner.caption(photos, roles)
        (print_json if as_json else _print_captions)(captions)
        has_captions = any(caption.text for caption in captions)
    if not has_captions:
        raise denograph.InputError("no photo could be read")


@click.command("captioner")
@graph_argument
@model_output_option
@photos_option
@click.option("--dev", type=Path, help="A caption file for validation. Default: hold out 5%.")
@_boxes_option
@image_encoder_option
@click.option(
    "--image-at",
    type=click.Choice(["first", "every"], case_sensitive=False),
    help="The LSTM steps that receive the image. Default: every.",
)
@click.option("--start", type=Path, help="A trained captioner to initialize from.")
@click.option("--reward", "rewards", multiple=True, help="smatch, cider or similarity. Repeatable.")
@amr_parser_option
@click.option("--epochs", type=POSITIVE, help="Default: 8, or 2 with a reward.")
@click.option("--examples", type=POSITIVE, help="Captions to sample per epoch. Default: all.")
@click.option("--batch-size", type=POSITIVE, help="Default: 64, or 32 with a reward.")
@click.option("--learning-rate", type=POSITIVE_FLOAT, help="The default depends on the model.")
@seed_option
@assets_option
@json_option
def train_captioner(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """Show and Tell is trained on the graph's photos. With --boxes, ReCAP is trained."""
    result = caption_training.train_captioner(denograph.open(address, assets=assets), **options)
    if as_json:
        return print_json(result)
    initial_row = [] if result.start is None else [(0, result.start)]
    print_table(["epoch", f"dev {result.measure}"], [*initial_row, *enumerate(result.dev, 1)])
    print_line(f"Trained on {result.photos:,} photos, and tuned on {result.dev_photos:,}.")
    print_line(f"The best epoch is in {result.model}. `denograph report captioner` scores it.")
    print_skipped(result.skipped, "image")


@click.command("captioner")
@graph_argument
@click.argument("references", type=Path)
@_model_option
@photos_option
@_boxes_option
@amr_parser_option
@assets_option
@json_option
def report_captioner(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """REFERENCES is a caption file. With --boxes, control by roles is scored."""
    report = caption_report.report_captioner(denograph.open(address, assets=assets), **options)
    if as_json:
        return print_json(report)
    metrics = list({metric: None for row in report.rows for metric in row.scores})
    rows = [
        [row.system, *(row.scores.get(metric, "") for metric in metrics)] for row in report.rows
    ]
    print_table(["system", *metrics], rows)
    print_line(f"{len(report.items):,} {'requested captions' if options['boxes'] else 'photos'}.")
    if options["boxes"]:
        print_line("The roles are machine-derived, and decoding is greedy.", "dim")
    print_skipped(report.skipped, "image")
