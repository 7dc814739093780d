import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.api.service.conftest import start_server
from tests.api.service.helpers import STS_BODY


@pytest.mark.models
def test_an_error_names_the_missing_model(make_client, tiny_graph, tmp_path):
    client = make_client(tiny_graph, generator=str(tmp_path / "none"))
    error = client.post("/v1/generate", json={"items": [{"concepts": ["dog"]}]}).json()["error"]
    assert error["code"] == "not_set_up" and str(tmp_path) in error["message"]
    assert "`denograph fetch`" in error["message"]


def test_a_suspended_or_killed_worker_blocks_no_query_and_none_outlives_the_server(tiny_graph):
    with start_server(tiny_graph.address) as (url, server), ThreadPoolExecutor() as pool:

        def post_sts():
            return httpx.post(f"{url}v1/sts", json=STS_BODY, timeout=120)

        expected = post_sts().json()
        (worker,) = psutil.Process(server.pid).children()
        assert not worker.children()
        worker.suspend()
        pending_request = pool.submit(post_sts)
        time.sleep(0.5)
        assert httpx.get(f"{url}v1/npmi?a=dogs+running&b=beach").json()["shared"] == 1
        assert not pending_request.done()
        worker.kill()
        assert pending_request.result().json()["error"]["code"] == "unavailable"
        assert post_sts().json() == expected
        workers = psutil.Process(server.pid).children()
        server.kill()
        while any(worker.is_running() and worker.status() != "zombie" for worker in workers):
            time.sleep(0.1)
