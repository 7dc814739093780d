"""`denograph serve` and `denograph fetch` as real processes."""

import os
import signal
import socket
import subprocess
import sys

import httpx
import psutil

from tests.api.service.conftest import GENERATOR_MODEL, start_server


def get_startup_error(*arguments):
    command = [sys.executable, "-m", "denograph", "serve", *map(str, arguments)]
    environment = {**os.environ, "DENOGRAPH_PORT": "0"}
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment)
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    return result.stderr


def test_a_startup_error_is_one_line(tiny_graph):
    assert "set DENOGRAPH_TOKEN" in get_startup_error(tiny_graph.address, "--host", "0.0.0.0")
    assert "not a directory of photos" in get_startup_error(
        tiny_graph.address, "--photos", "nowhere"
    )
    assert "does not exist" in get_startup_error("nowhere")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        used_port = listener.getsockname()[1]
        assert "already in use" in get_startup_error(tiny_graph.address, "--port", used_port)


def test_several_workers_serve_and_exit_on_sigint(tiny_graph):
    with start_server(tiny_graph.address, workers="2", token="t") as (url, server):
        response = httpx.get(f"{url}v1/graph", headers={"Authorization": "Bearer t"})
        assert response.json()["images"] == 4
        assert len(psutil.Process(server.pid).children()) >= 2
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0


def test_fetch_loads_the_models_that_the_server_uses(indexed_graph):
    command = [sys.executable, "-m", "denograph", "fetch", indexed_graph.address]
    environment = {**os.environ, "DENOGRAPH_GENERATOR": GENERATOR_MODEL}
    output = subprocess.check_output(
        [*command, "--assets", indexed_graph.assets], text=True, env=environment
    )
    assert output.split()[1::2] == ["sentence-transformers/all-MiniLM-L6-v2", GENERATOR_MODEL]
