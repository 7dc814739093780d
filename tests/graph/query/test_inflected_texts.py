import pytest

import denograph

CAPTIONS = {
    "play-1": "A child is playing with a dog.",
    "play-2": "A child plays.",
    "play-3": "A man plays.",
    "noun-playing": "The playing of a guitar.",
    "building-1": "A tall building.",
    "building-2": "A red building.",
    "build": "A man builds a wall.",
    "glasses": "A man wearing glasses.",
    "glass-1": "A glass on a table.",
    "glass-2": "A woman holds a glass.",
    "rose": "A red rose.",
    "rise-1": "Smoke rises.",
    "rise-2": "The sun is rising.",
    "wear-1": "People wearing shirts.",
    "wear-2": "A woman wears a coat.",
}
PLAY_IMAGE_IDS = {"play-1", "play-2", "play-3"}


@pytest.fixture(scope="module")
def embedded_graph(tmp_path_factory):
    return denograph.build(CAPTIONS.items(), tmp_path_factory.mktemp("inflected"))


@pytest.fixture
def graph(embedded_graph, copy_to_backend):
    return copy_to_backend(embedded_graph)


def get_alternatives(interpretation):
    return [(other.phrase.key, other.count) for other in interpretation.alternatives]


def test_an_inflected_text_resolves_to_the_phrase_with_more_images(graph):
    interpretation = graph.interpret("Playing")
    assert (interpretation.phrase.key, interpretation.count) == ("(play/V)", 3)
    assert interpretation.read_by == "text"
    assert get_alternatives(interpretation) == [("(playing/N)", 1)]
    assert graph.denotation("playing") == PLAY_IMAGE_IDS


def test_completion_selections_and_batches_resolve_inflections(graph):
    assert [phrase.key for phrase in graph.complete("playing", 2)] == ["(play/V)", "(playing/N)"]
    assert graph.select("child and playing") == {"play-1", "play-2"}
    expected = graph.npmi("(play/V)", "child")
    pairs = [("playing", "child"), ("child", "playing"), ("Playing", "a child")]
    for _ in range(2):  # the second call uses the cache
        assert graph.npmi_many(pairs) == [expected] * 3
    assert graph.associations(pairs)[0].a.phrase.key == "(play/V)"
    assert get_alternatives(graph.association("playing", "child").a) == [("(playing/N)", 1)]


def test_a_determiner_a_key_or_a_kind_disambiguates(graph):
    for query in "the playing", "(playing/N)", graph.phrase("playing", kind="NP"):
        assert graph.denotation(query) == {"noun-playing"}


@pytest.mark.parametrize(
    ("text", "alternative"),
    [("building", ("(build/V)", 1)), ("glasses", ("(glass/N)", 2)), ("rose", ("(rise/V)", 2))],
)
def test_a_noun_stays_a_noun_and_lists_the_lemma_as_an_alternative(graph, text, alternative):
    interpretation = graph.interpret(text)
    assert interpretation.phrase.key == f"({text}/N)"
    assert get_alternatives(interpretation) == [alternative]
    assert graph.probability_many([(text, f"({text}/N)")]) == [1]


def test_wearing_without_an_object_resolves_to_wearing_clothing(graph):
    assert graph.phrase("people wearing").text == "person wear clothing"
    assert graph.denotation("people wearing") >= {"wear-1", "wear-2"}


def test_a_slice_resolves_by_its_own_counts(graph):
    assert graph.slice(["building-1", "build"]).phrase("building").key == "(building/N)"
    assert graph.slice(["noun-playing", "play-1", "play-2"]).phrase("playing").key == "(play/V)"
    assert graph.slice(["noun-playing", "rose"]).phrase("playing").key == "(playing/N)"


def test_a_past_participle_before_its_noun_stays_a_modifier(tmp_path):
    captions = ["A parked car.", "A red parked car."]
    captions += [f"A {driver} parks a car." for driver in ("man", "woman", "boy")]
    graph = denograph.build(enumerate(captions), tmp_path)
    interpretation = graph.interpret("parked car")
    assert (interpretation.phrase.kind, interpretation.count) == ("NP", 2)
    assert [(other.text, other.count) for other in interpretation.alternatives] == [("park car", 3)]
