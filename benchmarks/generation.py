"""Run an ablation study of the untrained concept generator on CommonGen."""

import json
import time
from pathlib import Path

import typer

import denograph
from denograph.evaluation.datasets.commongen import find_leaking_images, read_commongen, split_dev
from denograph.generators import ConceptGenerator
from denograph.metrics import score

# The first system is the baseline of the significance tests.
SYSTEMS = {
    "ungrounded": {"captions": 0, "steer": False},
    "all (the default)": {},
    "grounded only": {"captions": 2, "steer": False},
    "steered and reranked only": {"captions": 0},
    "all, with FAISS retrieval alone": {"retrieval": "index"},
}


def main(data_directory: Path, graph: str, work_directory: Path, tuning: bool = False) -> None:
    """WORK_DIRECTORY caches each system's sentences between runs."""
    open_graph = denograph.open(graph)
    items = split_dev(read_commongen(data_directory / "commongen", "dev"))[0 if tuning else 1]
    concept_sets = [item.concepts for item in items]
    references = [item.references for item in items]
    excluded_ids = list(map(open_graph.store.get_image_ids, find_leaking_images(open_graph, items)))
    print(f"{len(items)} sets; {sum(map(len, excluded_ids))} images excluded")
    work_directory.mkdir(parents=True, exist_ok=True)
    baseline = None
    for name, options in SYSTEMS.items():
        cache_path = work_directory / f"{name}, {len(items)} sets.json"
        if not cache_path.exists():
            generator = ConceptGenerator(open_graph, **options)
            start_time = time.perf_counter()
            results = generator.generate(concept_sets, without=excluded_ids)
            texts = [result.text for result in results]
            rate = len(concept_sets) / (time.perf_counter() - start_time)
            cache_path.write_text(json.dumps([rate, texts]))
        rate, texts = json.loads(cache_path.read_text())
        scores = score(texts, references, concepts=concept_sets, baseline=baseline)
        lines = (
            f"{metric.name} {metric.value:.4f}" + (f" (p {metric.p:.4f})" if metric.p else "")
            for metric in scores[3:]
        )
        print(f"{name}: {rate:.1f} sets/s", *lines, sep="\n  ", flush=True)
        baseline = baseline or texts


if __name__ == "__main__":
    typer.run(main)
