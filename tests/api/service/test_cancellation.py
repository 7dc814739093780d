"""A disconnect or a shutdown cancels a real server's work."""

import time
from contextlib import ExitStack
from urllib.parse import urlencode

import httpx
import psutil
import pytest

from tests.api.service.conftest import start_server
from tests.api.service.helpers import STS_BODY
from tests.api.service.overload import (
    EXPENSIVE_PAIRS,
    EXPENSIVE_QUERY,
    LONG_TEXT,
    TIMEOUT_SECONDS,
    encode_request,
    get_cpu_time,
    send_requests,
    wait_until,
)


def assert_becomes_idle(server):
    """CPU time, unlike wall time, does not depend on the machine's load."""
    start_cpu_time = get_cpu_time(server)

    def is_idle():
        previous_cpu_time = get_cpu_time(server)
        time.sleep(0.5)
        return get_cpu_time(server) - previous_cpu_time < 0.015

    wait_until(is_idle)
    assert get_cpu_time(server) - start_cpu_time < 2


@pytest.mark.parametrize(
    "request_bytes",
    [
        encode_request(EXPENSIVE_QUERY),
        encode_request(EXPENSIVE_QUERY) * 2,
        encode_request("/v1/phrase?" + urlencode({"phrase": LONG_TEXT})),
        encode_request("/v1/npmi", EXPENSIVE_PAIRS),
    ],
    ids=["long", "pipelined", "short", "batch"],
)
def test_a_disconnect_cancels_queued_and_running_threads(high_budget_server, request_bytes):
    url, server = high_budget_server
    with send_requests(url, server, request_bytes):
        response = httpx.get(f"{url}v1/npmi?a=a+dog+runs&b=beach", timeout=TIMEOUT_SECONDS)
        assert response.json()["shared"] > 0
    assert_becomes_idle(server)


@pytest.mark.parametrize(
    ("route", "small_body", "expensive_items"),
    [
        pytest.param("sts", STS_BODY, EXPENSIVE_PAIRS[:256], marks=pytest.mark.slow),
        pytest.param(
            "generate",
            {"items": [{"concepts": ["dog", "run"]}]},
            [{"concepts": ["dog", "beach", "ball", f"word{index}"]} for index in range(32)],
            marks=pytest.mark.models,
        ),
    ],
    ids=["sts", "generate"],
)
def test_a_disconnect_cancels_a_model_call_and_keeps_the_model_loaded(
    high_budget_server, route, small_body, expensive_items
):
    url, server = high_budget_server
    expected = httpx.post(f"{url}v1/{route}", json=small_body, timeout=300).json()["results"]
    workers = psutil.Process(server.pid).children()
    with send_requests(url, server, encode_request(f"/v1/{route}", expensive_items), 3):
        pass
    assert_becomes_idle(server)
    response = httpx.post(f"{url}v1/{route}", json=small_body, timeout=300)
    assert response.json()["results"] == expected
    assert psutil.Process(server.pid).children() == workers


@pytest.mark.slow
@pytest.mark.parametrize("is_disconnected", [True, False])
def test_sigterm_stops_a_busy_server(sample_graph, is_disconnected):
    with (
        start_server(sample_graph.address, cpu_budget="1000") as (url, server),
        ExitStack() as stack,
    ):
        stack.callback(server.kill)
        request = encode_request("/v1/npmi", EXPENSIVE_PAIRS)
        connections = stack.enter_context(send_requests(url, server, request))
        for connection in connections if is_disconnected else ():
            connection.close()
        server.terminate()
        server.wait(10)
        assert is_disconnected or connections[-1].recv(12) == b"HTTP/1.1 503"
