import pytest

from denograph import InputError
from denograph.generators.box_scaling import BoxScaler
from denograph.generators.captioning.box_proposals import BoxProposal
from denograph.generators.captioning.roles import validate_roles

SCALER = BoxScaler(original_size=(400, 200), thumbnail_size=(100, 50))


def test_roles_are_scaled_to_the_thumbnail():
    roles = SCALER.downscale_roles(
        validate_roles({"ARG0": [100, 50, 400, 200], "predicate": "run"})
    )
    assert roles == validate_roles({"ARG0": [25, 12.5, 100, 50], "predicate": "run"})
    with pytest.raises(InputError, match="400 by 200"):
        SCALER.downscale_roles(validate_roles({"ARG0": [0, 0, 401, 9]}))


def test_proposals_are_rounded_and_stay_inside_the_original():
    proposals = SCALER.upscale_proposals([BoxProposal("dog", (1.1, 2.2, 101, 50.5), 0.4)])
    assert proposals == [BoxProposal("dog", (4, 9, 400, 200), 0.4)]
