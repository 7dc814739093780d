import gzip
import io
import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import denograph
from denograph import CorpusError
from denograph.corpus.loader import read_corpus

DOGS, CATS = b"image,caption\n1,A dog runs.\n", b"image,caption\n2,A cat sits.\n"


@pytest.fixture
def make_pipe():
    descriptors = []

    def make_filled_pipe(data):
        read_descriptor, write_descriptor = os.pipe()
        os.write(write_descriptor, data)
        os.close(write_descriptor)
        descriptors.append(read_descriptor)
        return f"/dev/fd/{read_descriptor}"

    yield make_filled_pipe
    for descriptor in descriptors:
        os.close(descriptor)


def test_build_and_add_read_pipes(make_pipe, tmp_path):
    graph = denograph.build([make_pipe(DOGS), make_pipe(CATS)], tmp_path)
    assert graph.image_ids() == ["1", "2"]
    graph = denograph.add(make_pipe(b"image,caption\n3,A cow.\n"), tmp_path)
    assert graph.image_ids() == ["1", "2", "3"]
    assert denograph.add(make_pipe(CATS), tmp_path).manifest == graph.manifest


def test_pipe_can_hold_gzip_or_parquet(make_pipe):
    pq.write_table(pa.table({"image": ["3"], "caption": ["A cow."]}), parquet := io.BytesIO())
    pipes = [make_pipe(gzip.compress(DOGS)), make_pipe(parquet.getvalue())]
    assert list(read_corpus(pipes)) == ["1", "3"]


def test_error_names_the_pipe(make_pipe):
    with pytest.raises(CorpusError, match=r"^/dev/fd/\d+, line 2: no image id"):
        read_corpus(make_pipe(b"image,caption\n,A dog.\n"))
    with pytest.raises(CorpusError, match=r"^/dev/fd/\d+: the file is empty"):
        read_corpus([make_pipe(DOGS), make_pipe(b"")])


@pytest.mark.slow
def test_hyphen_reads_standard_input(tmp_path):
    for arguments, data in (["build", "-", "-o", tmp_path], DOGS), (["add", tmp_path, "-"], CATS):
        subprocess.run([sys.executable, "-m", "denograph", *arguments], input=data, check=True)
    assert denograph.open(tmp_path).image_ids() == ["1", "2"]
