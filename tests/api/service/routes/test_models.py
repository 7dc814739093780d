import json
from io import BytesIO

import httpx
import pytest

import denograph
from denograph.api.serialization import serialize_result
from denograph.api.service import schemas
from denograph.retrieval import index
from denograph.similarity import Entailment, TextSimilarity
from tests.retrieval.test_photos import draw_shape
from tests.synthetic_photos import draw_photo


def post_photo(client, route, photo, **fields):
    photo.save(buffer := BytesIO(), "PNG")
    return client.post(f"/v1/{route}", files={"photo": buffer.getvalue()}, data=fields)


def test_entailment_and_similarity_match_the_library(api_client, sample_graph):
    a, b = "A poodle runs on a beach.", "An animal is running."
    items = [{"premises": [a], "hypothesis": b}, {"premises": ["?"], "hypothesis": b}]
    alias_item = {"premise": a, "hypothesis": b}
    result, failure, alias_result = api_client.post_batch("entailment", [*items, alias_item])
    assert result == alias_result == serialize_result(Entailment(sample_graph).predict([(a, b)])[0])
    assert failure["error"]["message"] == "the text '?' has no word"
    assert api_client.post_batch("describes", items)[0]["describes"]
    (result,) = api_client.post_batch("sts", [{"a": a, "b": b}], evidence=False)
    expected_score = TextSimilarity(sample_graph).predict([(a, b)])[0].score
    assert result == {"score": pytest.approx(expected_score, abs=1e-4), "evidence": None}


@pytest.mark.models
def test_search_names_the_index_command_and_works_after_indexing(make_client, tmp_path):
    (photo_directory := tmp_path / "photos").mkdir()
    draw_shape("red", 90).save(photo_directory / "1.png")
    draw_shape("blue", 4).save(photo_directory / "2.png")
    graph_directory = tmp_path / "graph"
    graph = denograph.build([("1", "A red circle."), ("2", "A blue square.")], graph_directory)
    client = make_client(graph, photos=photo_directory)
    draw_shape("blue", 4).save(upload := BytesIO(), "JPEG")

    def search_by_text_and_photo():
        by_photo = client.post("/v1/search", files={"photo": upload.getvalue()}, data={"limit": 1})
        return client.get("/v1/search?text=something+round&limit=1"), by_photo

    for response in search_by_text_and_photo():
        assert response.status_code == 409
        assert f"`denograph index {graph_directory}" in response.text
    index(graph, photos=photo_directory)
    by_text, by_photo = search_by_text_and_photo()
    assert [response.json()["items"][0]["image"] for response in (by_text, by_photo)] == ["1", "2"]
    assert by_photo.json()["next"] == 1 and str(tmp_path) not in by_photo.text
    assert client.get("/v1/graph").json()["indexes"] == ["captions", "photos"]
    assert client.post("/v1/search?limit=1", files={"photo": b""}).status_code == 422


def test_the_pages_of_guessed_hits_form_the_full_ranking(server_url):
    def get_hits(**pagination):
        parameters = {"text": "someone is eating", "within": "a purple elephant dances"}
        response = httpx.get(f"{server_url}v1/search", params=parameters | pagination, timeout=300)
        return response.json()["items"]

    paged_hits = [hit for offset in range(0, 20, 5) for hit in get_hits(offset=offset, limit=5)]
    assert paged_hits == get_hits(limit=20)


def test_generation_reports_invalid_items_separately(server_url):
    items = [{"concepts": ["dog", "beach", "run"]}, {"concepts": ["?"]}, {"concepts": []}]
    response = httpx.post(f"{server_url}v1/generate", json={"items": items}, timeout=300)
    generation, *failures = response.json()["results"]
    assert "beach" in generation["text"] and "has_photo" in generation["captions"][0]
    assert [failure["error"]["code"] for failure in failures] == ["bad_input"] * 2


def test_captioning_without_a_trained_model_rejects_roles(make_client, photo_corpus):
    client, photo = make_client(photo_corpus.graph), draw_photo("red ball", "green tent")
    caption = schemas.Captioned(**post_photo(client, "caption", photo).json())
    assert "tent" in caption.text and caption.phrases and not caption.neighbours[0].has_photo
    cases = ('{"ARG0": [0, 0, 9, 9]}', "ReCAP"), ("{", "roles:"), ("[1]", "must have the form")
    for roles, expected_text in cases:
        response = post_photo(client, "caption", photo, roles=roles)
        assert response.status_code == 422 and expected_text in response.json()["error"]["message"]


def test_boxes_are_in_the_pixels_of_a_large_upload(make_client, photo_corpus, recap_model):
    client = make_client(photo_corpus.graph, captioner=recap_model)
    photo = draw_photo("red ball", "blue box").resize((3200, 2000))
    proposals = schemas.Boxes(**post_photo(client, "boxes", photo).json()).boxes
    ball_box = next(proposal.box for proposal in proposals if proposal.noun == "ball")
    assert all(abs(a - b) < 100 for a, b in zip(ball_box, (200, 400, 1400, 1600), strict=True))
    roles = {"ARG1": ball_box, "ARG0": [1700, 300, 3200, 1700]}
    caption = post_photo(client, "caption", photo, roles=json.dumps(roles)).json()
    assert caption["text"] == "A blue box is hitting a red ball."
    failure = post_photo(client, "caption", photo, roles='{"ARG0": [0, 0, 3201, 9]}').json()
    assert "outside its photo of 3200 by 2000" in failure["error"]["message"]


def test_a_situation_is_in_the_pixels_of_a_large_upload(
    make_client, photo_corpus, recognizer_model
):
    client = make_client(photo_corpus.graph, recognizer=recognizer_model)
    photo = draw_photo("blue box", "red ball").resize((3200, 2000))
    situation = schemas.Situation(**post_photo(client, "recognize", photo).json())
    assert (situation.verb, situation.width, len(situation.frames)) == ("pushing", 3200, 3)
    assert situation.roles["item"].box == pytest.approx([1800, 400, 3000, 1600], abs=200)
    response = post_photo(client, "recognize", photo, verb="pusing")
    assert response.status_code == 422 and "nearest: pushing" in response.json()["error"]["message"]
