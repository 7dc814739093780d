import threading
from concurrent.futures import ThreadPoolExecutor

from denograph.api.service import state


def test_the_summary_and_the_probes(api_client, sample_client):
    summary = api_client.get("graph")
    assert (summary["images"], summary["photos"], summary["indexes"]) == (210, 105, [])
    sample_client.app.state.service.warmup.result()
    assert api_client.get("health")["status"] == api_client.get("ready")["status"] == "ok"


def test_a_slow_index_check_does_not_block_other_requests(tiny_client, monkeypatch):
    check_started, health_answered = threading.Event(), threading.Event()

    def wait_for_health_response(graph, kind):
        check_started.set()
        return health_answered.wait(20)

    monkeypatch.setattr(state, "has_current_index", wait_for_health_response)
    with ThreadPoolExecutor(1) as pool:
        summary_request = pool.submit(tiny_client.get, "/v1/graph")
        assert check_started.wait(20)
        assert tiny_client.get("/v1/health").status_code == 200
        health_answered.set()
        assert summary_request.result().json()["indexes"] == ["captions", "photos"]
