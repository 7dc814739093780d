"""Run `denograph evaluate` on every benchmark, with and without a MiniLM-sized model."""

from pathlib import Path

import typer

import denograph
from denograph.api.cli.evaluate import print_report
from denograph.corpus.loader import read_corpus
from denograph.evaluation.reports import evaluate
from training.heads.cached_encoder import NLI_MODEL, SENTENCE_ENCODER, CachedEncoder
from training.heads.corpora import BENCHMARKS, read_mpe_held_out_images


def _build_mpe_graph(data_directory: Path, work_directory: Path) -> denograph.Graph:
    """Build the Flickr30k training graph without the images that MPE holds out."""
    held_out_ids = read_mpe_held_out_images(data_directory)
    images = read_corpus(data_directory / "flickr30k/train.token.gz").values()
    pairs = [
        (image.id, text)
        for image in images
        if image.id not in held_out_ids
        for text in image.captions
    ]
    return denograph.build(pairs, work_directory / "without-mpe.graph")


def main(
    data_directory: Path, graph: str, work_directory: Path, only: list[str] | None = None
) -> None:
    """GRAPH is Flickr30k train, and WORK_DIRECTORY caches encoder scores."""
    encoders = {
        "sts": CachedEncoder(SENTENCE_ENCODER, work_directory),
        "nli": CachedEncoder(NLI_MODEL, work_directory),
    }
    for name in only or [*BENCHMARKS, "approximate"]:
        open_graph = (
            _build_mpe_graph(data_directory, work_directory)
            if name == "mpe"
            else denograph.open(graph)
        )
        if name == "approximate":
            reports = evaluate(
                name, open_graph, data_directory / "flickr30k/test.token", encoder=encoders["sts"]
            )
        else:
            task, train_files, test_file = BENCHMARKS[name]
            train_paths = [data_directory / file for file in train_files]
            encoder = encoders[task] if train_files else None
            reports = evaluate(
                task, open_graph, data_directory / test_file, train=train_paths, encoder=encoder
            )
        for report in reports:
            print_report(report)


if __name__ == "__main__":
    typer.run(main)
