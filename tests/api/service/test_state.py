"""The service picks up changes to its graph and its photos."""

import shutil

import pytest

import denograph
from denograph.api.service import state
from tests.api.service.helpers import STS_BODY
from tests.retrieval.test_photos import draw_shape


@pytest.fixture(autouse=True)
def refresh_before_each_request(monkeypatch):
    monkeypatch.setattr(state, "_REFRESH_INTERVAL_SECONDS", -1)
    monkeypatch.setattr(state, "_MAX_STALE_SECONDS", -1)
    monkeypatch.setattr(state, "_REFRESH_TIMEOUT_SECONDS", 60)


@pytest.mark.parametrize("store", ["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)])
def test_a_rebuilt_graph_is_served_and_a_deleted_one_is_reported(
    make_client, store, tmp_path, request
):
    if is_embedded := store == "embedded":
        target = tmp_path / "graph"
    else:
        graph_name = request.getfixturevalue("neo4j_graph_name")
        target = f"{request.getfixturevalue('neo4j_server').uri}#{graph_name}"
    denograph.build([("1", "A dog runs.")], target).close()
    client = make_client(target)

    def get_content_id_and_total():
        page = client.get("/v1/denotation?phrase=dog").json()
        assert client.post("/v1/sts", json=STS_BODY).json()["content_id"] == page["content_id"]
        return page["content_id"], page["total"]

    assert get_content_id_and_total()[1] == 1
    for _ in range(2):
        with denograph.build([("1", "A dog runs."), ("2", "A dog sits.")], target) as rebuilt:
            assert get_content_id_and_total() == (rebuilt.manifest.content_id, 2)
    shutil.rmtree(target) if is_embedded else denograph.drop(target)
    assert client.get("/v1/ready").status_code == 503
    assert client.get("/v1/health").status_code == 200


def test_added_and_deleted_photos_are_detected(make_client, tiny_graph, tmp_path):
    (photo_directory := tmp_path / "photos").mkdir()
    client = make_client(tiny_graph, photos=photo_directory)
    draw_shape("red", 4).save(photo_directory / "a.png")
    assert client.get("/v1/photo?id=a").status_code == 200
    shutil.rmtree(photo_directory)
    assert client.get("/v1/graph").json()["photos"] == 0
