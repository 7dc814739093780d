"""After `upgrade` alone, the artifacts that denograph 0.1.0 stored reproduce its results."""

import json
import tarfile
from contextlib import chdir
from pathlib import Path

import pytest

import denograph
from denograph import StaleIndexError
from denograph.corpus import datasets
from denograph.generators import Captioner, SituationRecognizer
from denograph.generators.captioning.inputs import Scene
from denograph.graph.stores.neo4j import cypher
from denograph.graph.validation import validate_graph
from denograph.retrieval import Searcher, index
from denograph.retrieval.index_store import CAPTIONS, PHOTOS, has_current_index
from denograph.similarity import Entailment, TextSimilarity
from tests.api.cli.helpers import run_command

DATA_DIRECTORY = Path(__file__).parent / "data/format-1-artifacts"
EXPECTED = json.loads((DATA_DIRECTORY / "expected.json").read_text())


@pytest.fixture
def released_graph(tmp_path):
    with tarfile.open(DATA_DIRECTORY / "artifacts.tar.xz") as archive:
        archive.extractall(tmp_path)
    with chdir(tmp_path):
        yield denograph.open("graph")


@pytest.fixture
def upgraded_graph(released_graph):
    run_command("upgrade", "graph")
    graph = denograph.open("graph")
    assert graph.manifest.content_id != released_graph.manifest.content_id
    return graph


def assert_recorded_queries(graph):
    validate_graph(graph)
    for query, image_ids in EXPECTED["denotations"].items():
        assert sorted(graph.denotation(query)) == image_ids, query
    for query, image_ids in EXPECTED["selections"].items():
        assert sorted(graph.select(query)) == image_ids, query
    assert graph.image("3.png").attributes == {"split": "test", "rating": "3"}


def assert_recorded_search(graph, recorded):
    hits = Searcher(graph).search(**recorded["query"], k=3)
    expected = [(*hit, pytest.approx(score, abs=1e-4)) for *hit, score in recorded["hits"]]
    assert [(hit.image, hit.caption, hit.score) for hit in hits] == expected


def test_queries_attributes_and_lexicon(upgraded_graph):
    assert_recorded_queries(upgraded_graph)


def test_indexes_stay_current(upgraded_graph):
    for graph in upgraded_graph, upgraded_graph.slice("split=test"):
        assert has_current_index(graph, CAPTIONS) and has_current_index(graph, PHOTOS)
    assert not has_current_index(upgraded_graph.slice(["1.png", "2.png"]), CAPTIONS)


def test_load_upgrades_a_cached_graph_and_keeps_its_indexes(released_graph, tmp_path, monkeypatch):
    monkeypatch.setenv("DENOGRAPH_CACHE", str(tmp_path))
    Path("graph").rename(datasets.get_cached_graph_path("flickr30k"))
    assert_recorded_queries(graph := denograph.load("flickr30k"))
    assert has_current_index(graph, CAPTIONS) and has_current_index(graph, PHOTOS)


def test_only_the_index_whose_items_changed_is_stale(upgraded_graph):
    graph = denograph.add([("0.png", "A dog runs.")], "graph")
    assert not has_current_index(graph, CAPTIONS) and has_current_index(graph, PHOTOS)
    assert not has_current_index(denograph.add([("6.png", "A dog runs.")], "graph"), PHOTOS)


def test_an_index_is_stale_for_another_slice_of_equal_size(upgraded_graph):
    """Both slices have the `order_id` of the graph that the index was made for."""
    (slice_directory,) = upgraded_graph.assets.glob("slice-*")
    for image_ids, expected in (["0.png", "3.png"], True), (["1.png", "2.png"], False):
        denograph.pull(upgraded_graph.slice(image_ids), "pulled")
        graph = denograph.open("pulled", assets=slice_directory.copy(Path(f"assets-{expected}")))
        assert [has_current_index(graph, kind) for kind in (CAPTIONS, PHOTOS)] == [expected] * 2


def test_heads(upgraded_graph):
    pairs = list(map(tuple, EXPECTED["sentence_pairs"]))
    similarities = TextSimilarity(upgraded_graph, head="similarity.json").predict(pairs)
    scores = [similarity.score for similarity in similarities]
    assert scores == pytest.approx(EXPECTED["similarity"], abs=1e-3)
    inferences = Entailment(upgraded_graph, head="entailment.json").predict(pairs)
    expected = [pytest.approx(probabilities, abs=1e-3) for probabilities in EXPECTED["entailment"]]
    assert [inference.probabilities for inference in inferences] == expected


@pytest.mark.models
def test_search(upgraded_graph):
    for recorded in EXPECTED["searches"]:
        assert_recorded_search(upgraded_graph, recorded)
    assert_recorded_search(upgraded_graph.slice("split=test"), EXPECTED["slice_search"])


@pytest.mark.models
def test_indexing_again_embeds_and_rebuilds_nothing(upgraded_graph):
    index_files = set(upgraded_graph.assets.rglob("index.faiss"))
    for graph, counts in (upgraded_graph, [12, 6]), (upgraded_graph.slice("split=test"), [4, 2]):
        actual = [(summary.count, summary.embedded) for summary in index(graph)]
        assert actual == [(count, 0) for count in counts]
    assert set(upgraded_graph.assets.rglob("index.faiss")) == index_files
    assert_recorded_search(upgraded_graph, EXPECTED["searches"][0])


@pytest.mark.models
def test_a_stale_index_is_still_rejected_after_an_upgrade(upgraded_graph):
    Path("captions.csv").write_text(Path("captions.csv").read_text().replace("A red", "A pink"))
    denograph.build("captions.csv", "graph")
    with pytest.raises(StaleIndexError, match="another build"):
        Searcher(denograph.upgrade("graph")).search("a green tent")


@pytest.mark.models
def test_untrained_captioning(upgraded_graph):
    captions = Captioner(upgraded_graph).caption(EXPECTED["photos"])
    assert [caption.text for caption in captions] == EXPECTED["untrained_captions"]


@pytest.mark.models
@pytest.mark.parametrize("name", EXPECTED["captioners"])
def test_captioner(upgraded_graph, name):
    captioner, expected = Captioner(upgraded_graph, name, beam=1), EXPECTED["captioners"][name]
    captions = captioner.caption(EXPECTED["photos"])
    assert [caption.text for caption in captions] == expected["captions"]
    scenes = [Scene([vector]) for vector in captioner.searcher.photo_index.get_vectors(slice(2))]
    perplexity = captioner.model.compute_perplexity(scenes, ["A red ball is hitting a box."] * 2)
    assert perplexity == pytest.approx(expected["perplexity"], rel=1e-3)


@pytest.mark.models
def test_recognizer(upgraded_graph, monkeypatch):
    monkeypatch.setattr(
        "denograph.generators.situations.features.DETECTOR_MODEL", "encoders/OwlViT"
    )
    monkeypatch.setattr("denograph.models.detector.has_fast_bfloat16", lambda _: False)
    situations = SituationRecognizer(upgraded_graph, "recognizer").recognize(EXPECTED["photos"])
    for situation, expected in zip(situations, EXPECTED["frames"], strict=True):
        assert situation.verb == expected["verb"]
        assert situation.frames[0].score == pytest.approx(expected["score"], abs=1e-3)
        assert {role: (filler.noun, filler.score) for role, filler in situation.roles.items()} == {
            role: (filler["noun"], pytest.approx(filler["score"], abs=1e-2))
            for role, filler in expected["roles"].items()
        }


def restore_neo4j_dump(server):
    dump, element_ids = json.loads(Path("neo4j.json").read_text()), []
    for statement in cypher.SCHEMA_STATEMENTS.values():
        server.run_statement(statement)
    for label, properties in dump["nodes"]:
        statement = f"CREATE (n:{label} $properties) RETURN elementId(n)"
        element_ids += server.run_statement(statement, properties=properties)[0]
    for start, end, relationship_type, properties in dump["relationships"]:
        statement = (
            "MATCH (a) WHERE elementId(a) = $start MATCH (b) WHERE elementId(b) = $end "
            f"CREATE (a)-[r:{relationship_type}]->(b) SET r = $properties"
        )
        server.run_statement(
            statement, start=element_ids[start], end=element_ids[end], properties=properties
        )


def test_neo4j(released_graph, neo4j_server):
    restore_neo4j_dump(neo4j_server)
    try:
        with denograph.open(neo4j_server.uri, "format-1") as graph:
            validate_graph(graph)
            assert graph.phrases() == released_graph.phrases()
        denograph.upgrade(neo4j_server.uri, name="format-1").close()
        with denograph.open(neo4j_server.uri, "format-1", assets="graph/assets") as graph:
            assert_recorded_queries(graph)
            assert has_current_index(graph, CAPTIONS) and has_current_index(graph, PHOTOS)
        nodes = "MATCH (n) WHERE n.version STARTS WITH 'format-1@'"
        statement = f"{nodes} RETURN max(n.uid), count(n.rating), collect(n.data)[0]"
        ((max_uid, rating_count, page),) = neo4j_server.run_statement(statement)
        assert max_uid < 2**53 and rating_count == 6 and isinstance(page, bytes)
    finally:
        denograph.drop(name="format-1")


def test_an_open_neo4j_graph_follows_its_upgrade(released_graph, neo4j_server):
    restore_neo4j_dump(neo4j_server)
    text = "a purple unicorn is dancing"
    try:
        with denograph.open(neo4j_server.uri, "format-1") as graph:
            with pytest.raises(denograph.ReaderMismatchError):
                graph.denotation(text)
            denograph.upgrade(graph.address).close()
            assert graph.denotation(text) == set()
    finally:
        denograph.drop(name="format-1")
