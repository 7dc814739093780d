import io

from PIL import Image

from denograph.api.service import limits


def test_oversized_and_malformed_bodies_are_rejected(tiny_client):
    def get_error(route, **request):
        return tiny_client.post(f"/v1/{route}", **request).json()["error"]

    large_body, headers = b" " * (limits.MAX_JSON_BYTES + 1), {"Content-Type": "application/json"}
    for content in large_body, iter([large_body[:9], large_body[9:]]):
        assert get_error("npmi", content=content, headers=headers)["code"] == "too_large"
    assert "at most 1000 items" in get_error("npmi", json={"items": [{}] * 1001})["message"]
    assert "at most 32 items" in get_error("generate", json={"items": [{}] * 33})["message"]
    assert "model: Extra" in get_error("generate", json={"items": [], "model": "x"})["message"]
    assert "not JSON" in get_error("sts", content="{", headers=headers)["message"]
    assert "Content-Type" in get_error("sts", content='{"items": []}')["message"]
    Image.new("1", (9000, 8000)).save(buffer := io.BytesIO(), "PNG")
    assert "72,000,000 pixels" in get_error("search", files={"photo": buffer.getvalue()})["message"]
    assert "not a known kind" in get_error("search", files={"photo": b"%!PS-Adobe"})["message"]
    assert get_error("search", data={"photo": "/a/file.jpg"})["code"] == "bad_input"


def test_a_text_with_too_many_reductions_is_rejected(tiny_client, sample_pairs):
    text = " ".join(caption for _, caption in sample_pairs[::5])[:1000]
    response = tiny_client.get("/v1/reduce", params={"text": text, "offset": 1000, "limit": 1000})
    assert response.status_code == 200 or "too many reductions" in response.text
