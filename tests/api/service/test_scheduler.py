"""Each request has a CPU budget."""

import pytest

from tests.api.service.overload import EXPENSIVE_PAIRS, EXPENSIVE_QUERY, LONG_TEXT


def test_a_request_over_its_budget_is_rejected(make_client, sample_graph):
    client = make_client(sample_graph, cpu_budget=0.1)
    expensive_batch = client.post("/v1/npmi", json={"items": EXPENSIVE_PAIRS})
    expensive_short_query = client.get("/v1/phrase", params={"phrase": LONG_TEXT})
    for response in client.get(EXPENSIVE_QUERY), expensive_batch, expensive_short_query:
        assert response.status_code == 422
        assert "0.1 CPU s" in response.text and "DENOGRAPH_CPU_BUDGET" in response.text
    assert client.get("/v1/denotation?phrase=dog").json()["total"] == len(
        sample_graph.denotation("dog")
    )


@pytest.mark.slow
def test_a_model_process_enforces_the_budget(make_client, sample_graph):
    items = [
        {"premises": [pair["a"]] * 2, "hypothesis": pair["b"]} for pair in EXPENSIVE_PAIRS[:256]
    ]
    response = make_client(sample_graph, cpu_budget=0.3).post(
        "/v1/entailment", json={"items": items}
    )
    assert response.status_code == 422 and "0.3 CPU s" in response.text


def test_the_default_budget_allows_a_full_batch_of_captions(
    make_client, sample_graph, sample_pairs
):
    pairs = [(caption, "a person") for _, caption in sample_pairs[:1000]]
    items = [{"a": a, "b": b} for a, b in pairs]
    results = make_client(sample_graph).post("/v1/npmi", json={"items": items}).json()["results"]
    expected = [association.shared for association in sample_graph.associations(pairs)]
    assert [result["shared"] for result in results] == expected
