"""Image lookups, pickling, notebook display and retries. Queries are tested in `query/`."""

import pickle
from pathlib import Path

import pytest

from denograph import Graph, GraphReplacedError, InputError, StoreError
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.validation import validate_graph
from tests.captions import INJECTION_CAPTIONS

NOUNS, VERBS = ["dog", "dog"], ["run", "sleep"]


def test_an_image_has_its_captions_and_phrases(backend_tiny_graph):
    assert {phrase.text for phrase in backend_tiny_graph.phrases_of("c")} == {
        "dog",
        "animal",
        "sleep",
    }
    assert backend_tiny_graph.image("d").captions == ["A woman waves."]
    with pytest.raises(InputError, match="no image"):
        backend_tiny_graph.phrases_of("z")


def test_special_characters_and_long_texts_round_trip(injection_graph, copy_to_backend):
    graph = copy_to_backend(injection_graph)
    for image_id, caption in INJECTION_CAPTIONS:
        assert graph.image(image_id).captions == injection_graph.image(image_id).captions != []
        assert image_id in graph.denotation(caption)
    assert graph.interpret(f"{'z' * 2000}ball").read_by == "text"
    assert not graph.denotation("z" * 2001)
    assert graph.denotation("dog \ud800") == graph.denotation("dog")
    validate_graph(graph)


def test_an_unpickled_graph_reopens_the_store(backend_tiny_graph):
    with pickle.loads(pickle.dumps(backend_tiny_graph)) as copy:
        assert copy.denotation("dog run") == {"a", "b"}
    with pytest.raises(StoreError, match="closed"):
        copy.denotation("dog")


def test_results_render_in_a_notebook(injection_graph, backend_sample_graph, copy_to_backend):
    html = copy_to_backend(injection_graph).denotation("dog")._repr_html_()
    assert "<mark>dog</mark> &lt;b&gt;" in html and "<b>" not in html
    assert "<td>tackle</td>" in backend_sample_graph.related("play football")._repr_html_()
    assert "first 50 of" in backend_sample_graph.phrases()._repr_html_()
    assert "undefined" in backend_sample_graph.association("dog", "unicorn")._repr_html_()
    assert ">dog run</text>" in backend_sample_graph.neighbourhood("dog run")._repr_svg_()


class ReplacedStore(EmbeddedStore):
    """Fails in the middle of a call, as a Neo4j store does when a push replaces its version."""

    def find_phrases_by_text(self, *_):
        raise GraphReplacedError("replaced")

    get_image_ids = find_phrases_by_text

    def reopen(self):
        return EmbeddedStore(Path(self.address))


@pytest.fixture(params=["embedded", "retried"])
def graph(request, tiny_graph):
    """The tiny graph, and a copy whose first query is retried with the same arguments."""
    if request.param == "embedded":
        return tiny_graph
    return Graph(
        ReplacedStore(Path(tiny_graph.address)), tiny_graph.assets, follows_replacements=True
    )


def test_associations_accepts_a_zip(graph):
    associations = graph.associations(zip(NOUNS, VERBS, strict=True))
    assert [(item.b.text, item.shared) for item in associations] == [("run", 2), ("sleep", 1)]


def test_probability_many_accepts_a_generator(graph):
    pairs = ((verb, "dog") for verb in VERBS)
    assert graph.probability_many(pairs) == pytest.approx([2 / 3, 1 / 3])


def test_slice_accepts_a_generator(graph):
    assert graph.slice(images=(image_id for image_id in "ac")).image_ids() == ["a", "c"]


def test_compare_accepts_iterators(graph):
    comparison = graph.compare(iter(["a", "b"]), iter(["c"]))
    assert (comparison.a.images, comparison.b.images) == (2, 1)


@pytest.mark.parametrize("method", ["associations", "npmi_many", "probability_many"])
@pytest.mark.parametrize("text", ["dog", ""])
def test_batch_methods_reject_a_single_string(tiny_graph, method, text):
    with pytest.raises(InputError, match=r"pairs`? must be an iterable .* not one string"):
        getattr(tiny_graph, method)(text)
