"""Kill each long-running job at random moments, and check for data loss and leftover files."""

import os
import random
import tempfile
from pathlib import Path

import typer

import denograph
from tests import faults
from tests.neo4j_server import run_neo4j_server
from tests.synthetic_photos import create_photo_corpus


def main(data_directory: Path, kills: int = 10, seed: int = 1) -> None:
    """Kill each of five jobs KILLS times."""
    old_captions, new_captions = (
        data_directory / "flickr30k/test.token",
        data_directory / "flickr30k/val.token",
    )
    with tempfile.TemporaryDirectory() as directory, run_neo4j_server() as server:
        os.environ.update(server.environment)
        output_directory = Path(directory, "output")
        jobs = faults.create_graph_jobs(output_directory, old_captions, new_captions)
        base_graph = Path(directory, "old")  # Built by create_graph_jobs.
        tiny_graph = Path(directory, "tiny")
        denograph.build([("1", "A dog runs.")], tiny_graph)
        photo_corpus = create_photo_corpus(Path(directory, "photo_corpus"))
        training_options = "--photos", photo_corpus.photos, "--epochs", 10, "--batch-size", 6
        jobs["push"] = faults.create_push_job(tiny_graph, base_graph, f"{server.uri}#kills")
        jobs["index"] = faults.create_index_job(base_graph, output_directory)
        jobs["training"] = faults.create_training_job(
            photo_corpus.graph.address, output_directory, *training_options
        )
        for name, job in jobs.items():
            rng = random.Random(seed)
            faults.assert_survives_kills(job, output_directory, kills, rng, shard_size=500)
            print(f"{name}: no data lost in {kills} kills", flush=True)


if __name__ == "__main__":
    typer.run(main)
