import pytest

from denograph import CorpusError, InputError
from denograph.generators.concepts.inputs import (
    read_concept_sets,
    validate_concept_sets,
    validate_concepts,
)


def test_concepts_are_normalized_and_deduplicated():
    assert validate_concepts(["dog", "Dogs!", "T-shirt"]) == ["dogs", "t-shirt"]


def test_flat_word_list_is_rejected():
    with pytest.raises(InputError, match="list of concept sets"):
        validate_concept_sets(["dog", "ball"])


@pytest.mark.parametrize("concepts", [[], ["dog", " "], [3], list("abcdefghijklm"), None])
def test_invalid_concept_set_is_rejected(concepts):
    with pytest.raises(InputError):
        validate_concepts(concepts)


def test_file_error_names_the_line(tmp_path):
    (path := tmp_path / "sets").write_text("dog\n" + "x" * 99)
    with pytest.raises(CorpusError, match="line 2"):
        read_concept_sets(path)
