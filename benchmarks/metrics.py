"""Compare the metrics with published values, and correlate them with Flickr8k's expert ratings."""

import json
from pathlib import Path

import numpy as np
import typer
from scipy.stats import kendalltau

from denograph.corpus.loader import read_corpus
from denograph.evaluation.datasets.references import read_aligned_texts
from denograph.metrics import smatch
from denograph.metrics.scoring import MetricScorer, score

# Each key is a directory, its hypothesis file, and its reference files.
PUBLISHED_SCORES = {
    ("nlg_eval", "hyp.txt", "ref1.txt", "ref2.txt"): {
        "BLEU-1": 0.550000,
        "BLEU-2": 0.428174,
        "BLEU-3": 0.284043,
        "BLEU-4": 0.201143,
        "ROUGE-L": 0.522104,
        "CIDEr-D": 1.242192,
    },
    ("clipscore", "good_captions.json", "refs.json"): {
        "BLEU-1": 0.6667,
        "ROUGE-L": 0.4280,
        "CIDEr-D": 0.5637,
    },
}


def main(data_directory: Path) -> None:
    for (directory, *names), expected in PUBLISHED_SCORES.items():
        hypothesis_path, *reference_paths = (
            data_directory / "metrics" / directory / name for name in names
        )
        scores = score(**read_aligned_texts(hypothesis_path, reference_paths, None, None)._asdict())
        actual = {
            metric.name: round(metric.value, 6) for metric in scores if metric.name in expected
        }
        print(directory, json.dumps(actual), "published", json.dumps(expected), sep="\n  ")

    amr_texts = [(data_directory / f"amr/test_input{number}.txt").read_text() for number in (1, 2)]
    print(f"Smatch {smatch(*amr_texts).f:.4f}, and 0.8475 by smatch 1.0.4")

    images = read_corpus([data_directory / "flickr8k/Flickr8k.token.txt.gz"])
    texts, references, ratings = [], [], []
    for line in (data_directory / "flickr8k/ExpertAnnotations.txt").read_text().splitlines():
        image_id, caption_id, *expert_ratings = line.split("\t")
        source_image_id, _, position = caption_id.partition("#")
        if source_image_id != image_id:
            texts.append(images[source_image_id].captions[int(position)])
            references.append(images[image_id].captions)
            ratings += map(int, expert_ratings)
    scorer = MetricScorer(references)
    print(f"Kendall's tau-c on {len(texts):,} pairs")
    for statistics in (
        *scorer.score_tuples(texts),
        *scorer.score_cider(texts),
        *scorer.score_meteor(texts),
    ):
        tau = kendalltau(np.repeat(statistics.rows[:, 0], 3), ratings, variant="c").statistic
        print(f"  {statistics.name}: {tau:.3f}")


if __name__ == "__main__":
    typer.run(main)
