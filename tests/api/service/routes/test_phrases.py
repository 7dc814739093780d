from denograph.api.serialization import serialize_result
from tests.api.service.helpers import get_texts


def test_phrases_are_searched_and_completed(api_client, sample_graph):
    items = api_client.get_all_pages("phrases", q="dogs running", limit=3)
    assert get_texts(items) == [phrase.text for phrase in sample_graph.phrases_with("dog run")]
    assert api_client.get("phrases", kind="np", limit=1)["items"][0]["text"] == "person"
    assert api_client.get("complete", q="dog ru")["items"][0]["text"] == "dog run"


def test_the_phrase_view_matches_the_graph(api_client, sample_graph):
    view = api_client.get("phrase", phrase="Dogs are running!", limit=2)
    assert (view["phrase"]["text"], view["phrase"]["read_by"]) == ("dog run", "parser")
    assert view["parents"] == serialize_result(sample_graph.parents("dog run"))
    assert view["children"]["total"] == len(sample_graph.children("dog run"))
    assert view["denotation"]["total"] == len(sample_graph.denotation("dog run"))
    assert api_client.get("phrase", phrase=view["phrase"]["key"])["parents"] == view["parents"]
    assert api_client.get("phrase", phrase="wave", kind="V")["phrase"]["kind"] == "V"
    assert (
        get_texts(api_client.get("phrase", phrase="a purple dog runs")["nearest"])[0] == "dog run"
    )


def test_the_pages_of_children_form_the_full_list(api_client, sample_graph):
    children = api_client.get_all_pages("children", phrase="dog", limit=7)
    assert children == serialize_result(sample_graph.children("dog"))
    hyponyms = api_client.get_all_pages("children", phrase="dog", rule="hypernym", limit=2)
    assert hyponyms == serialize_result(sample_graph.children("dog", rule="hypernym"))


def test_the_neighbourhood_the_path_and_the_reductions(api_client, sample_graph):
    neighbourhood = api_client.get("neighbourhood", phrase="dog run", up=1, down=1, limit=2)
    expected = sample_graph.neighbourhood("dog run", up=1, limit=2)
    assert neighbourhood["phrases"] == serialize_result(expected.phrases)
    assert get_texts(api_client.get("path", a="a poodle", b="animal")["from_a"]) == [
        "dog",
        "animal",
    ]
    reductions = api_client.get_all_pages("reduce", text="A poodle runs.", limit=2)
    image_counts = {reduction["text"]: reduction["count"] for reduction in reductions}
    assert image_counts["dog run"] == len(sample_graph.denotation("dog run"))
