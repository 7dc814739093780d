"""A saved selection is complete and escaped, and a slice is named wherever its counts are shown."""

import csv
import json

import pytest

import denograph
from tests.api.service.conftest import start_server
from tests.api.service.explorer.helpers import (
    download_and_parse,
    download_file,
    get_panel,
    open_view,
)

pytestmark = pytest.mark.browser

ATTRIBUTES = [
    {"split": "train", "tags": ["a,b", 'c"d'], "post": 2**63 - 1, "offset": -2.5},
    {"split": "test", "=name": "=1+1", "note": "'tis", "constructor": "\uff1dSUM(A1)"},
    {"checked": False, "note": "-1+1"},
]


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_of_a_selection_keeps_attributes_and_escapes_formulas(page, tmp_path):
    rows = [
        {"image": f"@{index}", "caption": caption, **attributes}
        for index, attributes in enumerate(ATTRIBUTES)
        for caption in ("A dog runs.", "=A dog sleeps.")
    ]
    (source := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    graph = denograph.build(source, tmp_path / "graph")
    with start_server(tmp_path / "graph") as (server_url, _):
        open_view(page, server_url, "select", q="dog")
        download_file(page, get_panel(page, "3 images"), "CSV").save_as(
            saved_path := tmp_path / "saved.csv"
        )
        open_view(page, server_url, "select", q="dog", slice="split!=test")
        file_name = download_file(page, get_panel(page, "2 images"), "CSV").suggested_filename
        assert file_name == "dog-images-in-the-slice-split-not-test.csv"
    graph.select("dog").save(expected_path := tmp_path / "expected.csv")
    assert read_csv(saved_path) == read_csv(expected_path)
    assert read_csv(saved_path)[0]["post"] == "9223372036854775807"
    assert read_csv(saved_path)[2]["'=name"] == "'=1+1"
    rebuilt = denograph.build(saved_path, tmp_path / "rebuilt")
    assert rebuilt.image("@1").captions == graph.image("@1").captions
    assert rebuilt.image("@1").attributes == ATTRIBUTES[1]
    assert rebuilt.image("@0").attributes["tags"] == ATTRIBUTES[0]["tags"]


@pytest.mark.parametrize(
    ("view", "parameters", "expected_text"),
    [
        ("overview", {}, "The slice “not cat”"),
        ("phrase", {"q": "run"}, "% of the slice “not cat”"),
        ("phrase", {"q": "a purple dog runs"}, "No caption in the slice “not cat” says this"),
        ("compare", {"a": "dog", "b": "run"}, "images in the slice “not cat”"),
        ("differences", {"a": "dog"}, "the rest of sample: not cat"),
        ("select", {"q": "dog"}, "Select images"),
        ("lexicon", {}, "The lexicon"),
    ],
)
def test_pages_and_file_names_name_the_slice(page, server_url, view, parameters, expected_text):
    open_view(page, server_url, view, slice="not cat", **parameters)
    text = page.locator("main").text_content()
    assert expected_text in text and "corpus" not in text
    assert page.title().count("slice “not cat”") == 1
    for button in page.get_by_role("button", name="Download").all():
        with page.expect_download() as download:
            button.click()
        assert "slice-not-cat" in download.value.suggested_filename
        assert "corpus" not in download.value.path().read_text(encoding="utf-8")


def test_saved_measures_and_diagrams_name_the_slice(page, server_url, sample_graph):
    open_view(page, server_url, "compare", a="dog", b="run", slice="not cat")
    overlap = get_panel(page, "Overlap")
    measures = dict(download_and_parse(page, overlap, "CSV"))
    assert int(measures["images in the slice “not cat”"]) == len(sample_graph.select("not cat"))
    assert (
        "Counts are within the slice “not cat”."
        in download_and_parse(page, overlap, "SVG").itertext()
    )
    open_view(page, server_url, "compare", a="dog", b="run")
    assert dict(download_and_parse(page, overlap, "CSV"))["images in the corpus"] == "210"
    assert download_file(page, overlap, "SVG").suggested_filename == "dog-and-run.svg"
