import json

from tests.api.interface_snapshot import SNAPSHOT_PATH, take_snapshot


def test_public_interfaces_match_the_snapshot(sample_graph):
    expected = json.loads(SNAPSHOT_PATH.read_text())
    for interface, actual in take_snapshot(sample_graph.address).items():
        assert actual == expected[interface], "if intended: python -m tests.api.interface_snapshot"
