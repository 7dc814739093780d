import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import denograph
from denograph.api.service import create_app
from tests.api.service.helpers import ValidatingClient

GENERATOR_MODEL = "google/flan-t5-small"
CLIENT_TIMEOUT = 1


@contextmanager
def start_server(*arguments, **settings):
    """Run `denograph serve` with `settings` as variables. Yield its URL and process when ready."""
    command = [sys.executable, "-m", "denograph", "serve", *map(str, arguments), "--port", "0"]
    variables = {f"DENOGRAPH_{name.upper()}": value for name, value in settings.items()}
    environment = {**os.environ, "DENOGRAPH_GENERATOR": GENERATOR_MODEL, **variables}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            matches = (re.search(r"http\S+", line) for line in process.stdout)
            url = next(filter(None, matches))[0]
            while httpx.get(f"{url}v1/ready", timeout=60).status_code != 200:
                time.sleep(0.1)
            yield url, process
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def make_client():
    """A function from a graph and settings to an in-process client of a new application."""
    with ExitStack() as stack:

        def make_client(graph, **settings):
            app = create_app(graph, **{"generator": GENERATOR_MODEL, **settings})
            return stack.enter_context(TestClient(app, "http://localhost"))

        yield make_client


@pytest.fixture(scope="session")
def tiny_client(make_client, tiny_graph):
    return make_client(tiny_graph)


@pytest.fixture(scope="session")
def photo_directory(sample_graph, tmp_path_factory):
    """A photo for every second image of the sample."""
    directory = tmp_path_factory.mktemp("photos")
    for index, image_id in enumerate(sample_graph.image_ids()[::2]):
        path = (directory / image_id).with_suffix(".png")
        Image.new("RGB", (400, 300), (2 * index, 90, 160)).save(path)
    return directory


@pytest.fixture(scope="session")
def sample_client(make_client, sample_graph, copy_to_backend, photo_directory):
    """A client of the sample, once for each store."""
    return make_client(copy_to_backend(sample_graph), photos=photo_directory)


@pytest.fixture(scope="session")
def api_client(sample_client, sample_graph):
    return ValidatingClient(sample_client, sample_graph.manifest.content_id)


@pytest.fixture(scope="session")
def server_url(indexed_graph, photo_directory, request):
    """The URL of a real server of the sample, with photos and an index of captions."""
    options = "--assets", indexed_graph.assets, "--photos", photo_directory
    graph = indexed_graph
    if request.config.getoption("serve_from_neo4j"):
        request.getfixturevalue("neo4j_server")
        graph = denograph.push(graph)  # under the same name, which the pages show
        request.addfinalizer(lambda: denograph.drop(graph.address))
    with start_server(graph.address, *options) as (url, _):
        yield url


@pytest.fixture(scope="module")
def high_budget_server(sample_graph):
    """The URL and process of a server whose CPU budget is too high to end any work."""
    settings = {"cpu_budget": "1000", "client_timeout": str(CLIENT_TIMEOUT)}
    with start_server(sample_graph.address, **settings) as (url, server):
        yield url, server
        server.kill()
