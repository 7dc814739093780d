import denograph
from denograph.generators.captioning.propbank import find_main_predicate, get_propbank_role


def test_roles_and_predicate_are_derived_from_the_reading():
    reading = denograph.read("A boy in a red hat throws a ball to a dog with a bat in a park.")
    role_by_label = {
        unit.labels[0]: get_propbank_role(reading, index)
        for index, unit in enumerate(reading.units)
    }
    expected = {"boy": "ARG0", "hat": "ARG0", "ball": "ARG1", "dog": "ARG2", "park": "ARGM-LOC"}
    assert {noun: role_by_label[f"{noun}/N"] for noun in expected} == expected
    assert find_main_predicate(reading) == "throw"
    assert find_main_predicate(denograph.read("A red hat.")) is None
