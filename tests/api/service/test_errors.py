import pytest


@pytest.mark.parametrize(
    ("url", "expected_status", "expected_text"),
    [
        ("npmi?a=dog", 422, "b: Field required"),
        ("npmi?a=dog&b=%20", 422, "the text is empty"),
        ("related?phrase=dog&limt=3", 422, "limt"),
        ("related?phrase=dog&kind=noun", 422, "the kinds are"),
        ("denotation?phrase=dog&limit=1001", 422, "less than or equal to 1000"),
        (f"phrase?phrase={'x' * 1001}", 422, "at most 1000 characters"),
        ("phrase?phrase=dog+run&kind=PP", 404, "not as PP"),
        ("image?id=none", 404, "no image 'none'"),
        ("phrase/dog", 404, "Not Found"),
        ("sts", 405, "Method Not Allowed"),
    ],
)
def test_every_error_has_a_code_and_a_message(sample_client, url, expected_status, expected_text):
    response = sample_client.get(f"/v1/{url}")
    assert response.status_code == expected_status
    assert set(response.json()["error"]) == {"code", "message"}
    assert expected_text in response.json()["error"]["message"]
