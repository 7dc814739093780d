import pytest

import denograph
from denograph import InputError
from denograph.generators.situations.frames import FrameInventory


def test_graph_supplies_roles_and_a_conditional_noun_prior(tmp_path, copy_to_backend):
    texts = (
        ["A dog catches a frisbee."] * 20 + ["A man catches a fish."] * 30 + ["A man wears a hat."]
    )
    graph = denograph.build(list(enumerate(texts)), tmp_path / "graph")
    inventory = FrameInventory(copy_to_backend(graph), None)
    assert list(inventory.map_to_graph("catch")[1]) == ["agent", "patient"]
    marginal = inventory.compute_noun_prior("catch", "patient", {})
    assert marginal == pytest.approx({"frisbee": 0.4, "fish": 0.6})
    conditional = inventory.compute_noun_prior("catch", "patient", {"agent": "dog"})
    assert conditional["frisbee"] == pytest.approx(0.8)
    assert inventory.resolve_verb("Caught") == "catch"
    assert inventory.resolve_verb("wearing") == "wear"
    with pytest.raises(InputError, match="unknown verb 'cach'; the nearest: catch"):
        inventory.resolve_verb("cach")
