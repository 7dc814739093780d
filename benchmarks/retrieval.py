"""Measure text-to-photo recall, approximate against exact search, and caption embedding speed."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import typer
from sentence_transformers import SentenceTransformer

import denograph
from benchmarks.timing import Job, time_call
from denograph.corpus.loader import read_corpus
from denograph.models.embedders import TextEmbedder
from denograph.retrieval import Searcher, index
from denograph.retrieval.indexing import DEFAULT_TEXT_MODEL

app = typer.Typer()


def measure_speedup(baseline: Job, job: Job) -> tuple:
    """Run three rounds, and describe the one with the median speedup.

    Returns:
        The speedup, the seconds of `job`, the result of `baseline`, and the result of `job`.
    """
    rounds = [(time_call(baseline), time_call(job)) for _ in range(3)]
    rounds.sort(key=lambda pair: pair[0][0] / pair[1][0])
    (baseline_seconds, expected), (seconds, actual) = rounds[1]
    return baseline_seconds / seconds, seconds, expected, actual


def read_captions(path: Path) -> list[str]:
    return [text for image in read_corpus([path]).values() for text in image.captions]


@app.command("photos")
def measure_photo_recall(data_directory: Path, work_directory: Path) -> None:
    with (data_directory / "flickr30k/images.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        test_ids = {f"{row['id']}.jpg" for row in rows if row["multi30k_split"] == "test_2016"}
    images = read_corpus([data_directory / "flickr30k/test.token"])
    pairs = [(image, text) for image in sorted(test_ids) for text in images[image].captions]
    graph = denograph.build(pairs, work_directory / "test-photos.graph")
    seconds, (_, summary) = time_call(partial(index, graph, data_directory / "flickr30k/images"))
    searcher = Searcher(graph)
    results = searcher.photo_index.search(
        searcher.photo_model.embed_texts([text for _, text in pairs]), 1
    )
    top_ids = graph.store.get_image_ids(np.concatenate([numbers for numbers, _ in results]))
    recall = np.mean([top_id == image for top_id, (image, _) in zip(top_ids, pairs, strict=True)])
    print(f"R@1 {recall:.3f} for {len(pairs):,} captions and {summary.count} photos")
    print(f"indexed in {seconds:.0f} s, with {summary.embedded} photos embedded")


@app.command("approximate")
def measure_approximate_search(data_directory: Path, graph: str) -> None:
    searcher = Searcher(denograph.open(graph))
    faiss_index = searcher.caption_index.faiss_index

    def search_batches(batches: list, exact: bool) -> list:
        return [faiss_index.search(batch, 10, exact=exact)[1] for batch in batches]

    for path in (
        data_directory / "flickr30k/test.token",
        data_directory / "coco/captions_val2017.json.gz",
    ):
        queries = searcher.text_model.embed_texts(read_captions(path)[::5][:1000])
        for name, batches in ("in one batch", [queries]), ("unbatched", queries[:100, None]):
            speedup, _, exact_rows, approximate_rows = measure_speedup(
                partial(search_batches, batches, exact=True),
                partial(search_batches, batches, exact=False),
            )
            hits = (
                np.concatenate(exact_rows)[:, :, None] == np.concatenate(approximate_rows)[:, None]
            )
            recall = hits.any(axis=2).mean()
            print(f"{path.name}, {name}: recall@10 {recall:.3f}, {speedup:.1f} times as fast")


@app.command("embedding")
def measure_embedding_speed(data_directory: Path, count: int = 4096) -> None:
    embedder, baseline = TextEmbedder(DEFAULT_TEXT_MODEL), SentenceTransformer(DEFAULT_TEXT_MODEL)
    for path in (
        data_directory / "flickr30k/test.token",
        data_directory / "coco/captions_val2017.json.gz",
    ):
        texts = read_captions(path)[:count]
        speedup, seconds, expected, actual = measure_speedup(
            partial(baseline.encode, texts), partial(embedder.embed_texts, texts)
        )
        cosines = (actual * expected).sum(axis=1)
        print(
            f"{path.name}: {len(texts) / seconds:.0f} captions/s, {speedup:.2f} times as fast; "
            f"mean cosine {cosines.mean():.4f}, minimum {cosines.min():.4f}"
        )


if __name__ == "__main__":
    app()
