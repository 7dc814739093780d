import gzip
import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import denograph
from denograph.corpus.datasets import DATASETS
from denograph.reducers.reader import get_shared_reader


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch):
    """Serve a two-image Multi30k on loopback under the real file names, and yield its root."""
    root, checksums = tmp_path / "site", {}
    for name in DATASETS["flickr30k"].sha256:
        data = b"1.jpg\n2.jpg\n" if "images" in name else gzip.compress(b"A dog runs.\nA cat.\n")
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
        checksums[name] = hashlib.sha256(data).hexdigest()
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setitem(DATASETS, "flickr30k", replace(DATASETS["flickr30k"], sha256=checksums))
    monkeypatch.setenv("DENOGRAPH_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("DENOGRAPH_CACHE", str(tmp_path / "cache"))
    yield root
    server.shutdown()
    server.server_close()


def test_load_logs_the_terms_builds_and_caches(mirror_directory, caplog):
    with pytest.raises(denograph.StoreError, match="denograph load flickr30k"):
        denograph.open("flickr30k")
    assert denograph.load("flickr30k").manifest.captions == 10
    assert "non-commercial" in caplog.text
    mirror_directory.rename(mirror_directory.with_name("offline"))
    assert denograph.load("flickr30k").denotation("dog") == {"1.jpg"}
    assert denograph.open("flickr30k").denotation("cat") == {"2.jpg"}


def test_load_keeps_added_captions_after_a_reader_change(mirror_directory, monkeypatch):
    denograph.load("flickr30k")
    denograph.add([("9.jpg", "A cow.")], "flickr30k")
    monkeypatch.setattr(get_shared_reader(), "fingerprint", {"rules": "newer"})
    graph = denograph.load("flickr30k")
    assert graph.phrase_index.is_reader_current and graph.denotation("cow") == {"9.jpg"}


def test_wrong_checksum_is_rejected(mirror_directory):
    (mirror_directory / "raw/train.3.en.gz").write_bytes(b"other")
    with pytest.raises(denograph.InputError, match=r"train\.3\.en\.gz fails its checksum"):
        denograph.load("flickr30k")


def test_error_names_the_missing_file(mirror_directory):
    (mirror_directory / "raw/train.2.en.gz").unlink()
    with pytest.raises(denograph.InputError, match=r"train\.2\.en\.gz \(404\)"):
        denograph.load("flickr30k")


def test_unknown_name_error_lists_the_data_sets():
    with pytest.raises(denograph.InputError, match="flickr30k"):
        denograph.load("imagenet")
