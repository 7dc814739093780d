import pytest

from denograph.graph.stores.neo4j.address import parse_address


@pytest.mark.parametrize(
    ("text", "expected_text", "expected_auth"),
    [
        ("NEO4J+S://db.test/", "neo4j+s://db.test", None),
        (
            "bolt+ssc://ann:p@ss/w#rd@[::1]:7/data#g",
            "bolt+ssc://[::1]:7/data#g",
            ("ann", "p@ss/w#rd"),
        ),
        ("neo4j:/ann:a%40b@db.test?policy=eu", "neo4j://db.test?policy=eu", ("ann", "a@b")),
        ("neo4j+s:///db", "neo4j+s://default.test/db", None),
        ("neo4j://#g", "bolt://default.test#g", None),
    ],
)
def test_parse_address(text, expected_text, expected_auth, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "bolt://default.test")
    for variable in "NEO4J_PASSWORD", "NEO4J_DATABASE":
        monkeypatch.delenv(variable, raising=False)
    address = parse_address(text)
    assert (str(address), address.auth) == (expected_text, expected_auth)
    assert not expected_auth or expected_auth[1] not in repr(address)
