import gzip
import json

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes bytes, text or a JSON value to a file, and returns its path."""

    def write_content(content, name="captions.txt"):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        data = content.encode() if isinstance(content, str) else content
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write_content
