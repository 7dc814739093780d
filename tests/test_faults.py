import os
import random
import signal
import time
from contextlib import suppress

import psutil
import pytest

import denograph
from denograph.graph.builder import shards
from denograph.reducers.reader import Reader
from tests import faults
from tests.faults import list_files, read_graph_state, start_job, wait_for_exit

MODEL_JOBS = ["index", "training"]
CACHED_READINGS_GLOB = "*/*/readings/*"


def write_captions(path, pairs):
    path.write_text("image\tcaption\n" + "".join(f"{image}\t{text}\n" for image, text in pairs))
    return path


@pytest.fixture
def output_directory(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "output"


@pytest.fixture
def create_job(output_directory, sample_pairs, request):
    def create_named_job(name):
        if name == "index":
            sample = request.getfixturevalue("sample_graph")
            return faults.create_index_job(sample.address, output_directory)
        if name == "training":
            photo_corpus = request.getfixturevalue("photo_corpus")
            options = "--dev", photo_corpus.held_out, "--epochs", 4, "--batch-size", 6
            return faults.create_training_job(
                photo_corpus.graph.address, output_directory, *options
            )
        old_captions = write_captions(output_directory.with_name("old.tsv"), sample_pairs[:300])
        new_captions = write_captions(output_directory.with_name("new.tsv"), sample_pairs[300:])
        return faults.create_graph_jobs(output_directory, old_captions, new_captions)[name]

    return create_named_job


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "the process exited before the fault was injected"
        time.sleep(0.005)


@pytest.mark.parametrize(
    "name", ["build", "add", *(pytest.param(name, marks=pytest.mark.models) for name in MODEL_JOBS)]
)
def test_kill_loses_no_data_and_leaves_no_temporary_files(create_job, output_directory, name):
    faults.assert_survives_kills(create_job(name), output_directory, 2, random.Random(0))


def test_push_survives_kills(
    output_directory, tiny_graph, sample_graph, neo4j_server, neo4j_graph_name
):
    job = faults.create_push_job(
        tiny_graph.address, sample_graph.address, f"{neo4j_server.uri}#{neo4j_graph_name}"
    )
    faults.assert_survives_kills(job, output_directory, 2, random.Random(0))


@pytest.mark.parametrize(
    ("name", "max_file_size"),
    [
        ("build", 20_000),
        ("build", 400_000),
        ("add", 300_000),
        *(pytest.param(name, 300_000, marks=pytest.mark.models) for name in MODEL_JOBS),
    ],
)
def test_full_disk_gives_a_one_line_error(create_job, output_directory, name, max_file_size):
    job, scratch_directory = create_job(name), output_directory.with_name("scratch")
    job.reset_state()
    initial_state = job.read_state()
    process = start_job(job, scratch_directory, max_file_size=max_file_size)
    exit_code, stderr = wait_for_exit(process)
    assert exit_code == 1
    assert stderr.splitlines()[-1].startswith("error: cannot write")
    assert job.read_state() == initial_state
    assert not list_files(scratch_directory)
    markers = "work", "part", ".tmp"
    assert not [
        path for path in list_files(output_directory) if any(marker in path for marker in markers)
    ]


def test_build_reuses_cached_readings_after_sigint(create_job, output_directory, monkeypatch):
    job = create_job("build")
    job.reset_state()
    initial_state = job.read_state()
    process = start_job(job, output_directory.with_name("scratch"))
    wait_until(
        lambda: any(path.name.isalnum() for path in output_directory.glob(CACHED_READINGS_GLOB)),
        process,
    )
    os.killpg(process.pid, signal.SIGINT)
    assert wait_for_exit(process)[0] == 1
    assert job.read_state() == initial_state

    parsed_texts, read_many = [], Reader.read_many

    def record_texts(reader, texts):
        parsed_texts.extend(texts)
        return read_many(reader, texts)

    monkeypatch.setattr(shards, "SHARD_CAPTIONS", 100)
    monkeypatch.setattr(Reader, "read_many", record_texts)
    graph = denograph.build(job.arguments[1:3], output_directory / "graph", 1)
    assert graph.manifest.captions == 1050
    assert len(parsed_texts) <= 950
    assert not list(output_directory.glob("*/*.work"))


def test_killed_worker_is_replaced(create_job, output_directory):
    job = create_job("build")
    expected = denograph.build(job.arguments[1:3], output_directory.with_name("expected"), 1)
    parallel_job = job._replace(arguments=[*job.arguments, "--workers", 2])
    process = start_job(parallel_job, output_directory.parent)

    def try_kill_worker():
        for child in process.children():
            with suppress(psutil.Error):
                if "LokyProcess" in " ".join(child.cmdline()):
                    child.kill()
                    return True
        return False

    wait_until(
        lambda: any(output_directory.glob(CACHED_READINGS_GLOB)) and try_kill_worker(), process
    )
    assert wait_for_exit(process)[0] == 0
    assert job.read_state() == expected.manifest.content_id


def test_concurrent_additions_are_serialized_and_atomic(output_directory, sample_pairs, tmp_path):
    sources = [
        write_captions(tmp_path / f"{index}.tsv", sample_pairs[350 * index :][:350])
        for index in range(3)
    ]
    denograph.build(sources[0], output_directory).close()
    jobs = [faults.Job(["add", output_directory, source], None, None) for source in sources[1:]]
    writers, caption_counts = [start_job(job, tmp_path) for job in jobs], set()
    while any(writer.poll() is None for writer in writers):
        with denograph.open(output_directory) as graph:
            graph.store.verify_integrity()
            caption_counts.add(graph.manifest.captions)
    assert [wait_for_exit(writer)[0] for writer in writers] == [0, 0]
    assert caption_counts <= {350, 700, 1050}
    expected = denograph.build(sources, tmp_path / "expected")
    assert read_graph_state(output_directory) == expected.manifest.content_id
