from denograph.api.serialization import serialize_result
from tests.api.service.helpers import get_texts


def test_selections_and_slices_match_the_graph(api_client, sample_graph):
    query = "animal and not cat"
    selection, graph_slice = sample_graph.select(query), sample_graph.slice(query)
    rows = api_client.get_all_pages("select", q=query, limit=9)
    assert [row["image"] for row in rows] == list(selection)
    assert api_client.get("select", q=query)["terms"] == serialize_result(selection.terms)
    summary, images = (
        api_client.get("graph", slice=query),
        api_client.get_all_pages("images", slice=query),
    )
    assert summary["images"] == len(images) == len(selection)
    assert summary["photos"] == sum(image["has_photo"] for image in images)
    related = api_client.get("related", phrase="run", slice=query)["items"]
    assert related == serialize_result(graph_slice.related("run"))
    pair = {"a": "dog", "b": "run"}
    (batch_result,) = api_client.post_batch("npmi", [pair], slice=query)
    single_result = api_client.get("npmi", slice=query, **pair)
    assert batch_result["npmi"] == single_result["npmi"] == graph_slice.npmi("dog", "run")
    assert api_client.get("npmi", **pair)["npmi"] != batch_result["npmi"]


def test_the_comparison_and_the_word_lists_match_the_graph(api_client, sample_graph):
    rows = api_client.get("compare", a="dog", limit=2)["rows"]
    assert rows and rows == serialize_result(sample_graph.compare("dog", k=2).rows)
    expected_nouns = [noun.text for noun in sample_graph.unknown_nouns()[:20]]
    assert get_texts(api_client.get("unknown")["items"]) == expected_nouns
    assert api_client.get("lexicon")["total"] == api_client.get("attributes")["total"] == 0
