import pytest

from denograph import InputError, StaleIndexError
from denograph.retrieval import Searcher
from tests.api.cli.helpers import run_command, run_json_command
from tests.retrieval.test_photos import draw_shape

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def shape_searcher(indexed_shapes):
    return Searcher(indexed_shapes.graph)


def test_semantic_search_in_a_graph_and_within_a_denotation(indexed_graph):
    searcher = Searcher(indexed_graph)
    hits = searcher.search("a canine sprints along the shore", k=3)
    assert all(hit.image in indexed_graph.denotation("dog") for hit in hits)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    all_hits = searcher.search("at the beach", k=5000)
    assert len(all_hits) == indexed_graph.manifest.captions
    expected = [hit for hit in all_hits if hit.image in indexed_graph.denotation("a black dog")]
    hits = searcher.search("at the beach", within="a black dog", k=7)
    assert [hit.caption for hit in hits] == [hit.caption for hit in expected[:7]]
    assert not any(hit.is_guess for hit in hits)


def test_phrase_with_an_empty_denotation_gives_guesses(indexed_graph):
    graph_arguments = indexed_graph.address, "--assets", indexed_graph.assets
    hits = run_json_command("search", *graph_arguments, "--within", "a wolf gallops", "-k", 2)
    assert [hit["is_guess"] for hit in hits] == [True, True]
    assert "guesses" in run_command("search", *graph_arguments, "a wolf gallops")
    assert "guess" not in run_command("search", *graph_arguments, "a dog runs")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({}, "either a text or a photo"),
        ({"text": " "}, "empty"),
        ({"text": "dog", "find": "videos"}, "captions or photos"),
    ],
)
def test_invalid_query_is_rejected(indexed_graph, query, message):
    with pytest.raises(InputError, match=message):
        Searcher(indexed_graph).search(**query)


def test_missing_photo_index_error_names_the_command(indexed_graph):
    with pytest.raises(StaleIndexError, match="--photos DIR"):
        Searcher(indexed_graph).search("dog", find="photos")


def test_nearest_captions_accepts_any_iterable_but_not_one_string(indexed_graph):
    searcher, texts = Searcher(indexed_graph), ["a dog", "a wave"]
    expected = [numbers.tolist() for numbers, _ in searcher.find_nearest_captions(texts, 3)]
    actual = [numbers.tolist() for numbers, _ in searcher.find_nearest_captions(iter(texts), 3)]
    assert actual == expected
    assert searcher.find_nearest_captions(iter([]), 3) == []
    with pytest.raises(InputError, match=r"texts .* not one string"):
        searcher.find_nearest_captions("a dog", 3)


def test_text_and_photo_queries_search_the_photo_index(indexed_shapes, shape_searcher):
    for image_id in "1.jpg", "2", "3.jpg":
        (caption,) = indexed_shapes.graph.image(image_id).captions
        assert shape_searcher.search(caption, find="photos")[0].image == image_id
    square = draw_shape("navy", 4).rotate(8, fillcolor="white")
    assert shape_searcher.search(photo=square)[0].photo.endswith("0002.png")
    assert shape_searcher.search(photo=square, find="captions", k=1)[0].caption == "A blue square."
    assert [hit.image for hit in shape_searcher.search(photo=square, within="red")] == ["1.jpg"]
    assert shape_searcher.search(photo=square, within="whale") == []
    (guess,) = shape_searcher.search(within="a crimson disc", k=1)
    assert (guess.image, guess.is_guess, bool(guess.photo)) == ("1.jpg", True, True)


def test_changed_photo_makes_the_index_stale(indexed_shapes, shape_searcher):
    path = indexed_shapes.photo_directory / "3.jpg"
    original_content = path.read_bytes()
    draw_shape("pink", 5).save(path)
    try:
        with pytest.raises(StaleIndexError, match=r"3\.jpg changed"):
            shape_searcher.search("green", find="photos")
    finally:
        path.write_bytes(original_content)
