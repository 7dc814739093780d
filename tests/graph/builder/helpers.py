import json


def read_checksums(graph_directory):
    """Return the size and checksum of each file of a graph."""
    return json.loads((graph_directory / "denograph.json").read_text())["files"]
