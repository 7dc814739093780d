import subprocess
import sys
from pathlib import Path

from fastapi import FastAPI
from fastapi.testclient import TestClient

from denograph.api.service import create_app
from tests.api.cli.helpers import run_python
from tests.api.service.helpers import NPMI_URL


def test_a_batch_rejects_a_slice_in_the_query_string(tiny_client):
    body = {"items": [{"a": "dog", "b": "beach"}]}
    response = tiny_client.post("/v1/npmi?slice=man", json=body)
    assert response.status_code == 422 and "not in the query" in response.text


def test_the_app_can_be_mounted_in_another_app(tiny_graph, sample_graph):
    (app := FastAPI()).mount("/tiny", create_app(tiny_graph))
    app.mount("/deep/sample", create_app(sample_graph))
    client = TestClient(app, "http://localhost")
    assert client.get(f"/tiny{NPMI_URL}").json()["npmi"] == tiny_graph.npmi("dog", "beach")
    assert client.get(f"/deep/sample{NPMI_URL}").json()["npmi"] == sample_graph.npmi("dog", "beach")
    assert client.get("/tiny").url.path == "/tiny/"
    assert client.get("/tiny/static/main.js").headers["Content-Type"].startswith("text/javascript")
    assert client.get("/tiny/openapi.json").json()["servers"] == [{"url": "/tiny"}]
    assert client.get("/tiny/v1/none").json()["error"]["code"] == "not_found"


def test_the_service_imports_no_model_library():
    result = run_python("-c", "import sys, denograph.api.service; print(*sys.modules)")
    assert "fastapi" in result.stdout and not {"torch", "faiss"} & set(result.stdout.split())


def test_schemathesis_finds_no_violation(server_url, tmp_path):
    options = ["--max-examples", "12", "--seed", "1", "--generation-database", "none"]
    # A schema cannot require an upload to be a photo, so the server may reject schema-valid data.
    options += ["--exclude-checks", "positive_data_acceptance", "--request-timeout", "300"]
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server_url}openapi.json"]
    result = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
