import pytest

LONG_PHRASE = "A young man in a red shirt and blue jeans rides a skateboard down a rail in a park."


@pytest.mark.parametrize("width", [300, 1000])
@pytest.mark.parametrize(
    ("phrase", "expanded_texts"),
    [
        ("person", ["adult", "man", "child"]),
        ("person", ["adult", "person play", "adult play"]),
        (LONG_PHRASE, []),
    ],
)
def test_boxes_never_overlap_and_parents_are_above_children(
    api_client, sample_graph, phrase, expanded_texts, width
):
    expanded_ids = [sample_graph.phrase(text).id for text in expanded_texts]
    layout = api_client.get("hierarchy", phrase=phrase, open=",".join(expanded_ids), width=width)
    boxes = layout["boxes"]
    node_tops = {box["id"]: box["y"] for box in boxes if not box["rule"]}
    for edge in layout["edges"]:
        assert node_tops.get(edge["parent"], -1) < node_tops.get(edge["child"], 10**6)
    assert expanded_texts or layout["width"] <= width
    for index, box in enumerate(boxes):
        assert not box["parent"] or node_tops[box["parent"]] < box["y"]
        for other in boxes[:index]:
            assert any(
                box[start] >= other[start] + other[size] or other[start] >= box[start] + box[size]
                for start, size in (("x", "width"), ("y", "height"))
            )
    assert set(expanded_ids) < set(node_tops)
    assert all(panel["width"] <= width for panel in layout["shelves"])
