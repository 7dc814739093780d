from denograph.api.serialization import serialize_result


def test_the_measures_match_the_graph(api_client, sample_graph):
    expected_npmi = sample_graph.npmi("play football", "tackle")
    assert api_client.get("npmi", a="play football", b="tackle")["npmi"] == expected_npmi
    assert api_client.get("npmi", a="unicorn", b="dog")["npmi"] is None
    result = api_client.get("probability", a="beach", given="dogs")
    assert result["probability"] == sample_graph.probability("beach", given="dog")
    assert not api_client.get("estimate", a="beach", given="a purple dog runs")["is_exact"]
    assert api_client.get("related", phrase="dog", measure="cosine", kind="V")["items"]


def test_the_pages_of_related_phrases_form_the_full_ranking(api_client, sample_graph):
    ranking = api_client.get_all_pages("related", phrase="dog", limit=5)
    assert ranking == serialize_result(sample_graph.related("dog", 999))


def test_an_invalid_item_does_not_fail_its_batch(api_client, sample_graph):
    invalid_items = [
        {"a": "dog"},
        7,
        {"a": " ", "b": "dog"},
        {"a": "(dog/N x", "b": "x"},
        {"a": "x" * 1001},
    ]
    valid_item = {"a": "dogs running", "b": "beach", "id": 7}
    first, *failures, last = api_client.post_batch("npmi", [valid_item, *invalid_items, valid_item])
    assert first == last and first["npmi"] == sample_graph.npmi("dog run", "beach")
    expected_texts = ["b: Field required", "dictionary", "empty", "phrase key", "1000 characters"]
    for failure, expected_text in zip(failures, expected_texts, strict=True):
        assert failure["error"]["code"] == "bad_input"
        assert expected_text in failure["error"]["message"]
    (result,) = api_client.post_batch("probability", [{"a": "beach", "given": "dog"}])
    assert result["probability"] == sample_graph.probability("beach", "dog")
