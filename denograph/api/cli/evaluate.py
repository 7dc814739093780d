"""The command that evaluates the entailment and similarity heads."""

import math
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    ITEM_KINDS_HELP,
    POSITIVE,
    graph_argument,
    json_option,
    seed_option,
    text_encoder_option,
)
from denograph.api.cli.terminal import print_line, print_table
from denograph.api.serialization import print_json
from denograph.evaluation.head_experiment import HeadReport, HeadRow
from denograph.evaluation.reports import evaluate


def _format_row(row: HeadRow) -> tuple[str, float, str, str]:
    if not row.lead or math.isnan(row.lead.value):
        return row.name, row.value, "", ""
    gain, low, high = row.lead
    return row.name, row.value, f"{row.baseline:.3f}", f"{gain:+.3f} [{low:+.3f}, {high:+.3f}]"


def print_report(report: HeadReport) -> None:
    """Print each head's score, its gain over the ablation without graph features, and the notes."""
    print_line(f"{report.title}: {report.items:,} items", "bold")
    headers = ["head", report.metric, "no graph", "lead [95% interval]"]
    print_table(headers, map(_format_row, report.rows))
    for note in report.notes:
        print_line(note, "dim")
    print_line()


@click.command("evaluate")
@click.argument("task", type=click.Choice(["sts", "nli", "approximate"], case_sensitive=False))
@graph_argument
@click.argument("data", type=Path)
@click.option("--train", type=Path, multiple=True, help="Fit heads on this file. Repeatable.")
@text_encoder_option
@click.option("--kind", "kinds", multiple=True, default=["VP", "S"], help=ITEM_KINDS_HELP)
@click.option("--count", default=20_000, type=POSITIVE, help="Training items of each kind.")
@seed_option
@json_option
def evaluate_heads(task: str, address: str, data: Path, as_json: bool, **options: Any) -> None:
    """Each head is compared with its ablation without graph features.

    DATA is an STS.input or SICK file for sts, a SICK, MPE or SNLI file for nli, and a caption file
    of test images for approximate. Only approximate takes --kind, --count and --seed.
    """
    reports = evaluate(task, denograph.open(address), data, **options)
    if as_json:
        return print_json(reports)
    for report in reports:
        print_report(report)
