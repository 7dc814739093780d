from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pytest
from PIL import Image

import denograph
from denograph import InputError
from denograph.corpus.image_ids import format_image_id


@pytest.mark.parametrize(
    "value", [7, 7.0, "7", np.int64(7), np.float32(7), np.str_("7"), Decimal("7.0"), Path("7")]
)
def test_equal_ids_have_the_same_text(value):
    assert format_image_id(value) == "7" and type(format_image_id(value)) is str


def test_exact_values_are_preserved():
    values = ["007", "1.0", "nan", 2**64 + 1, 1.5, UUID(int=1)]
    assert list(map(format_image_id, values)) == list(map(str, values))


@pytest.mark.parametrize(
    "value",
    [None, " ", True, np.True_, np.nan, np.inf, 2.0**53, np.float32(2**24), b"a", (1, 2), {}],
)
def test_invalid_values_are_rejected(value):
    with pytest.raises(InputError, match="image id"):
        format_image_id(value)


def test_photo_object_is_rejected():
    with pytest.raises(InputError, match="not Image"):
        format_image_id(Image.new("RGB", (1, 1)))


def test_integer_ids_work_in_image_sets(tmp_path):
    graph = denograph.build([(1, "A dog runs."), (2, "A dog sits."), (3, "A cat.")], tmp_path)
    dogs = graph.denotation("dog")
    assert [value in dogs for value in (1, np.int64(2), 3, None, [])] == [1, 1, 0, 0, 0]
    assert 3 in graph.select("cat")
    for image_ids in [2, 3], 2, np.array([2]), "2":
        assert [evidence.image for evidence in dogs.evidence(images=image_ids)] == ["2"]
    assert dogs & {1, 3} == {1, 3} & dogs == {"1"}
    assert (dogs - {1}, {1, 3} - dogs, dogs | {1, 3}) == ({"2"}, {"3"}, {"1", "2", "3"})
