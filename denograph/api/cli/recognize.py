"""The commands that recognize situations, derive a data set, and train and score recognizers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    POSITIVE,
    POSITIVE_FLOAT,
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
from denograph.evaluation import situation_report, situation_training
from denograph.evaluation.derived_situations import derive_situations
from denograph.generators import Situation, SituationRecognizer
from denograph.generators.situations import export
from denograph.retrieval.photos import list_photos
from denograph.utils.files import validate_output_file

_space_option = click.option("--space", type=Path, help="An imSitu space file of verbs and roles.")


def _print_situation_line(situation: Situation) -> None:
    roles = situation.roles.items()
    nouns = ", ".join(f"{role} {filler.noun}" for role, filler in roles if filler.noun)
    print_line(f"{situation.photo}: {situation.verb}" + (f" ({nouns})" if nouns else ""))


def _print_situation_table(situation: Situation) -> None:
    print_line(f"{situation.verb}\n", "bold")
    rows = [
        (role, filler.noun or "none", filler.score, ",".join(map(str, filler.box or ())))
        for role, filler in situation.roles.items()
    ]
    print_table(["role", "noun", "score", "box"], rows)
    if situation.frames[0].score is not None:
        ranking = ", ".join(f"{frame.verb} {frame.score:.2f}" for frame in situation.frames)
        print_line(f"Likeliest verbs: {ranking}", "dim")


def _print_situations(situations: list[Situation]) -> None:
    for situation in situations:
        if situation.verb:
            (_print_situation_line if len(situations) > 1 else _print_situation_table)(situation)


@click.command("recognize")
@graph_argument
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=Path)
@click.option("--verb", help="Fill this verb's roles. By default the verb is predicted.")
@click.option("--model", type=Path, help="The directory of a trained recognizer.")
@_space_option
@click.option("--prior/--no-prior", default=True, help="Use the graph's prior over nouns.")
@click.option("--draw", type=Path, metavar="DIR", help="Draw each photo's boxes in this directory.")
@click.option("-o", "--output", type=Path, help="Write a JSON file in SWiG's format.")
@overwrite_option
@assets_option
@json_option
def recognize_photos(
    address: str,
    photos: Sequence[Path],
    verb: str | None,
    draw: Path | None,
    output: Path | None,
    overwrite: bool,
    assets: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Without --model, situations come from the nearest neighbours in the graph."""
    if output:
        validate_output_file(output, overwrite)
    if draw:
        export.validate_drawing_paths(list_photos(photos), draw, overwrite)
    recognizer = SituationRecognizer(denograph.open(address, assets=assets), **options)
    situations = recognizer.recognize(photos, verb)
    (print_json if as_json else _print_situations)(situations)
    if not any(situation.verb for situation in situations):
        raise denograph.InputError("no photo could be recognized")
    if output:
        export.save_swig(situations, output, overwrite)
    if draw:
        export.save_drawings(situations, draw, overwrite)


@click.command("situations")
@graph_argument
@click.argument("boxes", type=Path)
@click.option("-o", "--output", required=True, type=Path, help="The directory for the data set.")
@click.option("--dev", type=Path, help="A caption file that names the dev photos.")
@click.option("--test", type=Path, help="A caption file that names the test photos.")
@overwrite_option
@photos_option
@assets_option
@json_option
def derive_dataset(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """BOXES has captions with boxes, in the format of Flickr30k Entities."""
    summary = derive_situations(denograph.open(address, assets=assets), **options)
    if as_json:
        return print_json(summary)
    print_table(["file", "photos"], summary.photos.items())
    print_line(f"{summary.folder} has {summary.verbs:,} verbs. Its frames are machine-derived.")
    print_skipped(summary.skipped, "image")


def _print_report(report: situation_report.SituationReport) -> None:
    for setting, metrics in report.rows[0].scores.items():
        headers = [setting, *(metric.replace("grounded-", "grounded ") for metric in metrics)]
        print_table(headers, [(row.system, *row.scores[setting].values()) for row in report.rows])
        print_line()
    diagnostics = [
        ({} if row.recall is None else {"regions' recall": row.recall})
        | dict(zip(("verb is used", "without postures"), row.used or (), strict=False))
        for row in report.rows
    ]
    if diagnostics[0]:
        rows = zip(report.rows, diagnostics, strict=True)
        print_table(
            ["system", *diagnostics[0]], [(row.system, *values.values()) for row, values in rows]
        )
    print_line(f"{report.photos:,} photos. Nouns are averaged by verb, as SWiG does.")
    print_skipped(report.skipped, "image")


@click.command("recognizer")
@graph_argument
@click.argument("data", metavar="SET", type=Path)
@model_output_option
@click.option("--recurrent", is_flag=True, help="Fill one role at a time, rather than all at once.")
@click.option(
    "--dev", type=Path, help="Validation annotations. Default: the set's, or 5% held out."
)
@_space_option
@photos_option
@click.option("--language-model", help="A BERT-like model or LXMERT. Default: all-MiniLM-L6-v2.")
@click.option(
    "--layers", type=POSITIVE, help="The number of its first layers to keep. Default: all."
)
@image_encoder_option
@click.option("--side", type=POSITIVE, help="The detector's input size in pixels. Default: 384.")
@click.option("--epochs", type=POSITIVE, default=4)
@click.option("--batch-size", type=POSITIVE, default=32)
@click.option("--learning-rate", type=POSITIVE_FLOAT, default=4e-4)
@seed_option
@assets_option
@json_option
def train_recognizer(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """SET is a directory in SWiG's format. The model is then scored on its test file."""
    graph = denograph.open(address, assets=assets)
    result = situation_training.train_recognizer(graph, **options)
    if not as_json:
        print_table(["epoch", "dev value and grounded-value"], enumerate(result.dev, 1))
        print_line(f"Trained on {result.frames:,} frames, and tuned on {result.dev_frames:,}.")
        print_line(f"The best epoch is in {result.model}.\n")
        print_skipped(result.skipped, "image")
    test_report = situation_training.score_test_split(
        graph, options["data"], result.model, options["photos"]
    )
    if as_json:
        print_json({**vars(result), "test": test_report})
    elif test_report:
        _print_report(test_report)


@click.command("recognizer")
@graph_argument
@click.argument("data", metavar="SET", type=Path)
@click.option("--model", "models", type=Path, multiple=True, help="A trained model. Repeatable.")
@click.option("--train", type=Path, help="Annotations for the baseline. Default: the set's.")
@_space_option
@photos_option
@assets_option
@json_option
def report_recognizer(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """SWiG's metrics are computed on the test file of SET, or on SET itself if it is a file."""
    report = situation_report.report_recognizer(denograph.open(address, assets=assets), **options)
    (print_json if as_json else _print_report)(report)
