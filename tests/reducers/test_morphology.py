import pytest

from denograph.reducers.morphology import get_morphology


@pytest.mark.parametrize(
    ("form", "tag", "expected"),
    [
        ("staring", "VBG", "stare"),
        ("taping", "VBG", "tape"),
        ("tapping", "VBG", "tap"),
        ("singing", "VBG", "sing"),
        ("lying", "VBG", "lie"),
        ("opening", "VBG", "open"),
        ("leaves", "NNS", "leaf"),
        ("women", "NNS", "woman"),
        ("buses", "NNS", "bus"),
        ("wakeboarding", "VBG", "wakeboard"),
    ],
)
def test_lemmatize_removes_inflection(form, tag, expected):
    assert get_morphology().lemmatize(form, tag) == expected


@pytest.mark.parametrize(
    ("form", "tag", "expected"),
    [
        *((noun + "s", "NNS", noun) for noun in "cane cape cube pane use syringe axe".split()),
        ("boxes", "NNS", "box"),
        ("tomatoes", "NNS", "tomato"),
        ("leaves", "NNS", "leaf"),
        ("skies", "NNS", "sky"),
        ("skied", "VBD", "ski"),
        ("goes", "VBZ", "go"),
    ],
)
def test_lemmatize_resolves_ambiguous_suffix(form, tag, expected):
    assert get_morphology().lemmatize(form, tag) == expected


def test_lemmatize_keeps_final_e_of_every_third_person_verb():
    morphology = get_morphology()
    verbs = [word for word in morphology.word_classes if morphology.has_word_class(word, "v")]
    # After a sibilant or a vowel, the suffix can be "es": "passes", "goes", "tries".
    verbs = [verb for verb in verbs if verb[-1] == "e" and verb[-2:-1] not in "sxzhoi"]
    assert len(verbs) > 2000
    assert [verb for verb in verbs if morphology.lemmatize(verb + "s", "VBZ") != verb] == []
