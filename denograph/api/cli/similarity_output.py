"""Prints entailment and similarity predictions."""

from collections.abc import Sequence

from denograph.api.cli.terminal import print_line, print_table
from denograph.similarity import Description, Evidence, Inference, Similarity
from denograph.utils.notebook import get_public_fields

Prediction = Similarity | Inference | Description


def _print_rule_evidence(evidence: Evidence) -> None:
    if evidence.objection:
        print_line(f"Not entailed: {evidence.objection}.")
    if evidence.premise is not None:
        denial = f": one side denies `{evidence.denied}`" if evidence.denied else ""
        print_line(f"The rules settle it, by premise {evidence.premise + 1}{denial}.")
    if evidence.chain:
        print_line()
        rows = [(step.source.text, step.rule, step.text) for step in evidence.chain]
        print_table(["phrase", "rule", "gives"], rows)


def _print_evidence(evidence: Evidence) -> None:
    _print_rule_evidence(evidence)
    is_proved = evidence.premise is not None
    if evidence.pairs and not is_proved:
        print_line()
        rows = [
            (pair.a.text, pair.a.count, pair.b.text, pair.b.count, pair.shared, pair.npmi)
            for pair in evidence.pairs
        ]
        print_table(["phrase", "images", "matches", "images", "shared", "nPMI"], rows)
    print_line()
    for word_pair in () if is_proved else evidence.words:
        print_line(f"{word_pair.b}: {word_pair.relation} of {word_pair.a}")
    unknown = f" No caption has: {', '.join(evidence.unknown)}." if evidence.unknown else ""
    print_line(f"The graph knows {evidence.known:.0%} of the phrases.{unknown}", "dim")


def print_prediction(prediction: Prediction) -> None:
    """Print one prediction with its evidence."""
    if isinstance(prediction, Similarity):
        print_line(f"similarity: {prediction.score:.2f} of 5", "bold")
    elif isinstance(prediction, Description):
        answer = "yes" if prediction else "no"
        print_line(f"{answer}, with P(describes) = {prediction.probability:.2f}", "bold")
    else:
        print_line(prediction.label, "bold")
        probabilities = prediction.probabilities.items()
        print_line(", ".join(f"{label} {value:.2f}" for label, value in probabilities))
    _print_evidence(prediction.evidence)


def print_prediction_rows(lines: Sequence[int], predictions: Sequence[Prediction]) -> None:
    """Print a tab-separated table that identifies each item by its input line."""
    for index, (line, prediction) in enumerate(zip(lines, predictions, strict=True)):
        cells = {"line": line, **get_public_fields(prediction)}
        cells |= cells.pop("probabilities", {})
        if index == 0:
            print(*cells, sep="\t")
        values = (f"{value:.3f}" if isinstance(value, float) else value for value in cells.values())
        print(*values, sep="\t")
