import csv
import os
import secrets
import shutil

import pytest
from hypothesis import settings

import denograph
from denograph import SAMPLE
from tests.captions import INJECTION_CAPTIONS
from tests.neo4j_server import create_local_server, run_neo4j_server
from tests.synthetic_photos import create_photo_corpus, write_situation_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile(
    "long", max_examples=5000, derandomize=False, deadline=None, database=None
)
settings.load_profile("seeded")

# Fixtures import the modules that need torch or FAISS lazily, so that the plain suite runs without.

# The script in `data` runs with a released denograph, whose modules may no longer exist.
collect_ignore = ["data"]


@pytest.fixture(scope="session")
def sample_pairs():
    """The (image id, caption) pairs of the sample corpus."""
    with SAMPLE.open(encoding="utf-8") as file:
        return [tuple(row) for row in csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)][1:]


@pytest.fixture(scope="session")
def sample_graph(tmp_path_factory):
    """The graph of the sample corpus."""
    with denograph.build(SAMPLE, tmp_path_factory.mktemp("graphs") / "sample") as graph:
        yield graph


@pytest.fixture(scope="session")
def tiny_graph(tmp_path_factory):
    """A graph of four images, whose counts can be checked by hand."""
    pairs = [
        ("a", "A poodle runs on the beach."),
        ("a", "A surfer rides a wave."),
        ("b", "A black dog is running."),
        ("b", "The sea has a big wave."),
        ("c", "A dog sleeps."),
        ("d", "A woman waves."),
    ]
    return denograph.build(pairs, tmp_path_factory.mktemp("graphs") / "tiny")


def _skip_without_java():
    if not os.environ.get("CI") and not (shutil.which("java") and shutil.which("mvn")):
        pytest.skip("needs Java and Maven, to fetch and run Neo4j")


@pytest.fixture(scope="session")
def neo4j_server():
    """A running Neo4j server, with the environment variables that make it the default."""
    if "NEO4J_TEST_URI" not in os.environ:
        _skip_without_java()
    with run_neo4j_server() as server, pytest.MonkeyPatch.context() as patch:
        for variable, value in server.environment.items():
            patch.setenv(variable, value)
        yield server


@pytest.fixture
def new_neo4j_server(monkeypatch):
    """A Neo4j server that has never been started. It is the default during one test."""
    _skip_without_java()
    with create_local_server() as server:
        for variable, value in server.environment.items():
            monkeypatch.setenv(variable, value)
        yield server


@pytest.fixture
def neo4j_graph_name(neo4j_server):
    """An unused Neo4j graph name. Graphs whose names start with it are dropped afterwards."""
    name = f"test-{secrets.token_hex(4)}"
    yield name
    for graph_name in {graph.name for graph in denograph.list_graphs()}:
        if graph_name.startswith(name):
            denograph.drop(name=graph_name)


@pytest.fixture(scope="session")
def indexed_graph(sample_graph, tmp_path_factory):
    """The sample graph with a caption index, in a separate assets directory."""
    from denograph.retrieval import index

    graph = denograph.open(sample_graph.address, assets=tmp_path_factory.mktemp("assets"))
    index(graph)
    return graph


@pytest.fixture(scope="session")
def photo_corpus(tmp_path_factory):
    """Synthetic photos with boxes, and their graph with its search indexes."""
    from denograph.retrieval import index

    photo_corpus = create_photo_corpus(tmp_path_factory.mktemp("photo_corpus"))
    index(photo_corpus.graph, photo_corpus.photos)
    return photo_corpus


def _train_captioner(photo_corpus, output_directory, **options):
    from denograph.evaluation.caption_training import train_captioner

    return train_captioner(
        photo_corpus.graph, output_directory, dev=photo_corpus.held_out, batch_size=6, **options
    ).model


@pytest.fixture(scope="session")
def show_and_tell_model(photo_corpus, tmp_path_factory):
    """A Show and Tell captioner, trained on `photo_corpus`."""
    return _train_captioner(photo_corpus, tmp_path_factory.mktemp("show-and-tell"), epochs=12)


@pytest.fixture(scope="session")
def recap_model(photo_corpus, tmp_path_factory):
    """A ReCAP captioner, trained on `photo_corpus` with its boxes."""
    return _train_captioner(
        photo_corpus, tmp_path_factory.mktemp("recap"), epochs=30, boxes=photo_corpus.entities
    )


@pytest.fixture(scope="session")
def swig_dataset(tmp_path_factory):
    """A synthetic situation data set in the format of SWiG."""
    return write_situation_dataset(tmp_path_factory.mktemp("swig"))


@pytest.fixture(scope="session")
def recognizer_model(photo_corpus, swig_dataset, tmp_path_factory):
    """A situation recognizer, trained on `swig_dataset`."""
    from denograph.evaluation.situation_training import train_recognizer

    options = {"layers": 1, "side": 256, "epochs": 20, "batch_size": 4}
    return train_recognizer(
        photo_corpus.graph, swig_dataset, tmp_path_factory.mktemp("frame"), **options
    ).model


@pytest.fixture(scope="session")
def injection_graph(tmp_path_factory):
    """The graph of `INJECTION_CAPTIONS`."""
    return denograph.build(INJECTION_CAPTIONS, tmp_path_factory.mktemp("graphs") / "injection")


@pytest.fixture(scope="session")
def push_to_neo4j(neo4j_server):
    """A function that returns a graph's copy in Neo4j, and pushes each graph only once."""
    copies = {}

    def push_once(graph):
        if graph not in copies:
            copies[graph] = denograph.push(graph, name=f"copy-{secrets.token_hex(4)}")
        return copies[graph]

    yield push_once
    for graph in copies.values():
        graph.close()
        denograph.drop(graph.address)


@pytest.fixture(
    scope="session", params=["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)]
)
def copy_to_backend(request):
    """A function that returns a graph in each storage backend in turn."""
    return (
        request.getfixturevalue("push_to_neo4j")
        if request.param == "neo4j"
        else lambda graph: graph
    )
