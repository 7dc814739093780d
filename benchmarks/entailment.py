"""Score the rules, `Entailment` and NLI models on TSV files of caption, phrase and gold label."""

import csv
from collections.abc import Iterator
from pathlib import Path

import typer

import denograph
from denograph.models.pair_scorers import load_pair_scorer
from denograph.similarity import Entailment


def _predict_by_system(
    pairs: list[tuple[str, str]], graph: str | None, model_names: list[str]
) -> Iterator[tuple[str, list[bool]]]:
    """Yield each system's name, and whether it predicts entailment for each pair."""
    yield "denograph.entails", [denograph.entails(*pair) for pair in pairs]
    if graph:
        results = Entailment(denograph.open(graph)).predict(pairs)
        yield "Entailment", [result.label == "entailment" for result in results]
    for name in model_names:
        yield name, (load_pair_scorer(name).score_pairs(pairs).argmax(axis=1) == 0).tolist()


def main(
    tables: list[Path], graph: str | None = None, model: list[str] | None = None, show: bool = False
) -> None:
    for path in tables:
        with path.open(encoding="utf-8") as file:
            cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        pairs = [(case["caption"], case["phrase"]) for case in cases]
        gold = [case["entailed"] == "yes" for case in cases]
        print(f"{path.name}: {sum(gold)} entailed, {len(gold) - sum(gold)} not")
        for name, predictions in _predict_by_system(pairs, graph, model or []):
            error_rows = [row for row, label in enumerate(predictions) if label != gold[row]]
            false_positives = sum(predictions[row] for row in error_rows)
            print(
                f"  {name}: accuracy {1 - len(error_rows) / len(cases):.1%}, "
                f"{false_positives} false, {len(error_rows) - false_positives} missed"
            )
            for row in error_rows if show else ():
                print("   ", "false" if predictions[row] else "missed", *pairs[row], sep="  ")


if __name__ == "__main__":
    typer.run(main)
