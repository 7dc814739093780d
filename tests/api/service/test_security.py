import pytest

from tests.api.service.helpers import NPMI_URL


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "elsewhere.example"}, 400),
        ({"Host": "localhost.example"}, 400),
        ({"Host": "localhost:80@elsewhere.example"}, 400),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 200),
    ],
)
def test_the_default_allows_only_loopback_hosts_and_the_same_origin(
    tiny_client, headers, expected_status
):
    response = tiny_client.get(NPMI_URL, headers=headers)
    assert response.status_code == expected_status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert "Access-Control-Allow-Origin" not in response.headers


def test_hosts_origins_token_and_root_path_come_from_the_environment(
    make_client, tiny_graph, monkeypatch
):
    monkeypatch.setenv("DENOGRAPH_ALLOWED_HOSTS", "Graph.example:443, *.inner.example")
    monkeypatch.setenv("DENOGRAPH_ALLOWED_ORIGINS", "https://App.example/")
    monkeypatch.setenv("DENOGRAPH_TOKEN", "s3cret")
    monkeypatch.setenv("DENOGRAPH_ROOT_PATH", "graphs/")
    client, authorization = make_client(tiny_graph), {"Authorization": "Bearer s3cret"}
    for host in "graph.example", "a.inner.example":
        for prefix in "", "/graphs":
            response = client.get(prefix + NPMI_URL, headers={"Host": host, **authorization})
            assert response.status_code == 200
    # The response is cached by now, and still requires the token.
    for path in NPMI_URL, f"/graphs{NPMI_URL}", "/v1/photo?id=a", "/v1/graph":
        for headers in {}, {"Authorization": "Bearer s3cre"}, {"Authorization": "s3cret"}:
            assert client.get(path, headers=headers).json()["error"]["code"] == "unauthorized"
    for path in "/", "/static/main.js", "/docs", "/v1/health":
        assert client.get(path).status_code == client.get(f"/graphs{path}").status_code == 200
    assert client.get("/openapi.json").json()["servers"] == [{"url": "/graphs"}]
    origin = {"Origin": "https://app.example"}
    preflight = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for response in (
        client.options(NPMI_URL, headers=origin | preflight),
        client.get(NPMI_URL, headers=origin | authorization),
    ):
        assert response.status_code == 200
        assert response.headers["Access-Control-Allow-Origin"] == "https://app.example"
