import pytest

from denograph import InputError
from denograph.generators.situations.space import NounEntry, SituationSpace, VerbEntry, read_space


def test_space_maps_roles_by_template_and_nouns_by_synset():
    entry = VerbEntry(
        ["agent", "item", "origin", "tool", "part"],
        "AGENT pulls an ITEM from the ORIGIN using a TOOL by its PART",
    )
    space = SituationSpace({"pulling": entry}, {"n10285313": NounEntry(["male child", "boy"])})
    graph_roles = ["agent", "patient", "source", "accompaniment", "place"]
    expected_roles = dict(zip(entry.order, graph_roles, strict=True))
    assert space.map_to_graph("pulling") == ("pull", expected_roles)
    assert (space.get_noun_id("boy"), space.get_noun_id("dog")) == ("n10285313", "n02084071")
    assert (space.get_word("n10285313"), space.get_word("n02084071")) == ("boy", "dog")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "line 1: not JSON"),
        ("[1]", "expected a JSON object"),
        ('{"1.jpg": {}}', "not a space"),
        ('{"verbs": {"run": {"order": "agent"}}}', "run: Expected `array`, got `str` - at `order`"),
        (
            '{"verbs": {"run": {"order": ["a", "a"]}}}',
            "run: `order` must have from 1 to 12 distinct roles",
        ),
    ],
)
def test_malformed_space_is_rejected(tmp_path, content, message):
    (path := tmp_path / "space.json").write_text(content)
    with pytest.raises(InputError, match=message):
        read_space(path)
