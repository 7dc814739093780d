from itertools import islice

import pytest

import denograph
from denograph.reducers.lexicon import get_lexicon
from denograph.reducers.reduction import find_parents


@pytest.mark.parametrize(
    ("text", "expected", "forbidden"),
    [
        ("big red shirt", "red shirt|big shirt|shirt|red clothing", "big clothing"),
        ("ice hockey player", "hockey player|player|person", "ice player|hockey|hockey person"),
        ("A dog runs quickly", "run quickly|run|dog run", "dog quickly"),
        ("A dog runs on a beach", "run on beach|run|on beach|beach", "on|run on"),
        ("a poodle", "dog|animal", "canine|organism|entity"),
        ("a girl", "child|person", "woman|adult"),
        ("a cup of tea", "cup|tea|beverage", "cup of cup"),
        ("A dog jumps to catch a ball", "jump|catch|dog catch ball", "ball jump"),
        ("A boy waits to jump", "wait|boy wait", "jump|boy jump"),
        ("A horse seems to jump", "jump|horse", "seem|horse seem"),
        ("A man laughs while drinking", "man laugh|man drink", "man be"),
        ("A man rides a horse", "man|ride horse|ride|horse|man ride", "horse ride"),
        ("A man is wearing a hat and making a cake", "wear hat|make cake", "wear|be|man make"),
        ("A table with a cup on it", "table with cup", "on it|it"),
        ("Two girls hug each other", "two girl hug", "each other|other"),
        ("A man talks about horses", "man talk", "horse|animal"),
        ("A man swings a baseball bat", "swing bat", "animal"),
        ("A bat flies out of a cave", "animal fly", "cave fly"),
        ("A boy does a trick on a bike", "do trick on bike|do trick|on bike", "do|boy do"),
    ],
)
def test_reduce_yields_only_entailed_phrases(text, expected, forbidden):
    actual = {step.text for step in denograph.reduce(text)}
    assert set(expected.split("|")) <= actual
    assert not set(forbidden.split("|")) & actual


@pytest.mark.parametrize(
    ("text", "parent", "rule"),
    [
        ("a red shirt", "shirt", "premodifier"),
        ("run on beach", "run", "modifier"),
        ("a poodle", "dog", "hypernym"),
        ("a cup of tea", "tea", "partitive"),
        ("jump to catch", "catch", "verb chain"),
        ("A man rides a horse", "ride horse", "constituent"),
    ],
)
def test_find_parents_reports_the_rule(text, parent, rule):
    parents = find_parents(denograph.read(text).phrase, get_lexicon().get_hypernyms)
    assert (parent, rule) in [(reduction.text, reduction.rule) for reduction in parents]


def test_ambiguous_noun_has_no_hypernym_edge():
    assert find_parents(denograph.read("a mouse").phrase, get_lexicon().get_hypernyms) == []


def test_reduce_is_lazy_and_yields_each_source_first():
    text = "A " + "big red old wet striped wooden heavy round " * 4 + "box sits on a table."
    seen = {denograph.read(text).phrase}
    for step in islice(denograph.reduce(text), 200):
        assert step.source in seen and step.phrase not in seen
        seen.add(step.phrase)
    assert len(seen) == 201
