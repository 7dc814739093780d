import pytest

import denograph


def test_entities_have_spans_roles_and_types():
    text = "A  tall girl sings\nand a short girl dances in a park."
    reading = denograph.read(text)
    assert [
        (entity.text, text[slice(*entity.span)], entity.role, entity.type)
        for entity in reading.entities
    ] == [
        ("tall girl", "girl", "agent", "person"),
        ("short girl", "girl", "agent", "person"),
        ("park", "park", "place", "place"),
    ]
    assert [(event.word, event.roles["agent"][0].text) for event in reading.events] == [
        ("sing", "tall girl"),
        ("dance", "short girl"),
    ]


@pytest.mark.parametrize(
    ("noun", "expected"),
    [
        ("jacket", "clothing"),
        ("pizza", "food"),
        ("horse", "animal"),
        ("hand", "body part"),
        ("bus", "vehicle"),
    ],
)
def test_entity_type_follows_from_noun(noun, expected):
    assert denograph.read(f"the {noun}").entities[0].type == expected


def test_negated_and_depicted_entities_are_not_present():
    reading = denograph.read("A man without a hat stands near a statue of a lion.")
    present = {entity.word: entity.present for entity in reading.entities}
    assert present == {"man": True, "hat": False, "statue": True, "lion": False}
