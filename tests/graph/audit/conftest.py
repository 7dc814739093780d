import pytest

import denograph

CSV_WITH_ATTRIBUTES = """image,caption,split,year,camera model
1,A poodle runs on a beach.,train,2009,X 1
2,A black and white dog sleeps.,train,2012,x 1
3,A cat sits on a beach.,dev,2015,B and W
3,A man without a dog.,dev,2016,B and W
4,A woman cooks.,test,,
"""


@pytest.fixture(scope="session")
def graph_with_attributes(tmp_path_factory, copy_to_backend):
    (source := tmp_path_factory.mktemp("select") / "rows.csv").write_text(CSV_WITH_ATTRIBUTES)
    return copy_to_backend(denograph.build(source, source.with_suffix(".graph")))
