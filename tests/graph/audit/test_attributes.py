import pytest

import denograph
from denograph import InputError


def test_conditions_handle_unicode_forms_timestamps_and_ambiguous_numbers(tmp_path):
    rows = "image;caption;city;day;price\n1;A dog.;Z\u00fcrich;2020-03-01T10:00;1,200\n"
    (path := tmp_path / "a.csv").write_text(rows + "2;A cat.;ZU\u0308RICH;2019-12-31;5", "utf-8")
    graph = denograph.build(path, tmp_path / "graph")
    assert graph.select("city=z\u00fcrich") == {"1", "2"}
    assert graph.select("day>=2020-01-01 and day<=2020-03-01") == {"1"}
    with pytest.raises(InputError, match="1,200"):
        graph.select("price>1000")
