"""The commands that score sentences and AMR graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from denograph.api.cli.options import amr_parser_option, json_option
from denograph.api.cli.terminal import print_line, print_table
from denograph.api.serialization import print_json
from denograph.corpus.files import read_text
from denograph.evaluation.datasets.references import read_aligned_texts, read_reference_lists
from denograph.metrics import Score, document_frequencies, score, smatch


def print_scores(scores: Sequence[Score], baseline_name: str) -> None:
    """Print the scores, their differences from a baseline if they have one, and their variants."""
    rows, names_by_variant = [], dict[str, list[str]]()
    for result in scores:
        rows.append([result.name, f"{result.value:.4f}"])
        if result.interval:
            low, high = result.interval
            rows[-1] += [f"{result.baseline:.4f}", f"{low:+.4f} to {high:+.4f}", f"{result.p:.4f}"]
        names_by_variant.setdefault(result.variant, []).append(result.name)
    headers = ["metric", "score", baseline_name, "lead, 95% interval", "p"]
    print_table(headers[: len(rows[0])], rows)
    print_line()
    for variant, names in names_by_variant.items():
        print_line(f"{', '.join(names)}: {variant}", "dim")


@click.command("metrics")
@click.argument("hypotheses", type=Path)
@click.argument("references", metavar="REFERENCES...", nargs=-1, required=True, type=Path)
@click.option("--concepts", type=Path, help="Each item's concept set, for coverage.")
@click.option("--baseline", type=Path, help="Another system's outputs, for significance tests.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    help="bleu, rouge, meteor, cider, tuples, coverage, smatch, bertscore, perplexity or all. "
    "Repeatable.",
)
@click.option("--frequencies", type=Path, help="A caption file for CIDEr's document frequencies.")
@click.option("--bert-model", default="FacebookAI/roberta-large", help="The model of BERTScore.")
@click.option("--language-model", default="openai-community/gpt2", help="The model of perplexity.")
@amr_parser_option
@json_option
def score_sentences(
    hypotheses: Path,
    references: Sequence[Path],
    concepts: Path | None,
    baseline: Path | None,
    frequencies: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Text files are aligned by line, and structured files by id."""
    texts = read_aligned_texts(hypotheses, references, concepts, baseline)
    weights = document_frequencies(read_reference_lists(frequencies)) if frequencies else None
    scores = score(**texts._asdict(), frequencies=weights, **options)
    if as_json:
        return print_json(scores)
    print(f"{len(texts.hypotheses):,} items")
    print_scores(scores, "baseline")


@click.command("smatch")
@click.argument("graphs", type=Path)
@click.argument("references", type=Path)
@json_option
def score_amr_graphs(graphs: Path, references: Path, as_json: bool) -> None:
    """Both files are in PENMAN notation."""
    result = smatch(read_text(graphs), read_text(references), [str(graphs), str(references)])
    if as_json:
        return print_json({"precision": result.precision, "recall": result.recall, "f": result.f})
    print(f"Smatch {result.f:.4f}: precision {result.precision:.4f}, recall {result.recall:.4f}")
