import pytest

from denograph import InputError
from tests.api.cli.helpers import run_command, run_json_command


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("animal AND Not dog", "3"),
        ("dog and on a beach or women cooking", "14"),
        ("dog and (on a beach or women cooking)", "1"),
        ("not(dog or cat)", "4"),
        ("\u201cblack and white dog\u201d", "2"),
        ("orange or sandy notebook", ""),
        ("(dog/N)", "12"),
        ("Split = Validation or split=test", "34"),
        ("animal and split!=train", "3"),
        ("year>=2012 and year<2016", "23"),
        ("camera model=X 1", "12"),
        ("year=2009.0", "1"),
        ('year=""', "4"),
        ('"camera model=b and w"', "3"),
        ('cat and camera model="b and w"', "3"),
        ("", "1234"),
    ],
)
def test_an_expression_selects_the_expected_images(graph_with_attributes, query, expected_ids):
    assert list(graph_with_attributes.select(query)) == list(expected_ids)


def test_a_selection_lists_its_resolved_terms(graph_with_attributes):
    selection = graph_with_attributes.select("dogs running or cat", year=2009)
    assert [(term.text, term.count) for term in selection.terms] == [
        ("dog run", 1),
        ("cat", 1),
        ("year=2009", 1),
    ]
    assert selection == {"1"} and "A poodle runs" in selection._repr_html_()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("dog not running", "quote a phrase"),
        ("dog and", "cannot read"),
        ("dog (cat)", "cannot read"),
        ("()", "cannot read"),
        ('"dog', "does not close"),
        ("split=tset", "no image has split=tset. Its values are test, train, val"),
        ("source=coco", "no attribute 'source'. They have camera model, split, year"),
        ("!dog", "no operator !"),
        ("dog | cat", "no operator"),
        ("'black and white'", "no operator"),
        ("split>3", "cannot be compared"),
        ("year>new", "takes a number"),
        ("not " * 1000 + "dog", "at most 30 terms"),
    ],
)
def test_an_invalid_selection_is_rejected(graph_with_attributes, query, message):
    with pytest.raises(InputError, match=message):
        graph_with_attributes.select(query)


def test_commands_accept_a_selection(sample_graph, tmp_path):
    address, selection = sample_graph.address, sample_graph.select("animal and not dog")
    output = run_command("select", address, "animal", "and not dog", "-o", tmp_path / "a.csv")
    assert f"{len(selection)} images" in output and "no caption mentions" in output
    assert selection.images()[-1].captions[0] in (tmp_path / "a.csv").read_text()
    assert run_json_command("select", address, selection.name)["total"] == len(selection)
    assert run_json_command("info", address, "--slice", selection.name)["images"] == len(selection)
    result = run_json_command("show", address, "dog", "--slice", selection.name)
    assert result["phrase"]["count"] == 0
