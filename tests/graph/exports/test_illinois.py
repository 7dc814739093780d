def test_files_match_the_graph_and_each_other(sample_graph, export_case, tmp_path):
    phrase, expected_counts, expected_edges = export_case
    files = sample_graph.export(tmp_path, phrase, format="illinois").files
    rows = {
        path.name: [line.split("\t") for line in path.read_text().splitlines()] for path in files
    }
    images = {node: set(image_ids) for node, *image_ids in rows["node-img.map"]}
    assert len(rows["node.idx"]) == len(expected_counts)
    assert len(rows["node-tree.txt"]) == len(expected_edges)
    assert sorted(map(len, images.values())) == sorted(expected_counts.values())
    assert {image_id for (image_id,) in rows["img.lst"]} == set().union(*images.values())

    captions = {node: caption_ids for node, *caption_ids in rows["node-cap.map"]}
    assert {(node, caption) for caption, *nodes in rows["cap-node.map"] for node in nodes} == {
        (node, caption) for node, caption_ids in captions.items() for caption in caption_ids
    }
    for child, _, parent, *caption_ids in rows["node-tree.txt"]:
        assert caption_ids == captions[child]
        assert {caption.split("#")[0] for caption in caption_ids} == images[child] <= images[parent]

    frequent_nodes = [node for node, image_ids in images.items() if len(image_ids) >= 3]
    assert {tuple(row) for row in rows["node-image.cnt"]} == {
        (x, y, *map(str, (len(images[x]), len(images[y]), joint_count)))
        for index, x in enumerate(frequent_nodes)
        for y in frequent_nodes[index + 1 :]
        if (joint_count := len(images[x] & images[y])) >= 2
    }
    keys = [data["key"] for _, data in sample_graph.to_networkx(phrase).nodes.data()]
    for *scores, _, x, _, y in rows["node-image.pmi"][::500]:
        expected = sample_graph.association(keys[int(x)], keys[int(y)])
        assert list(map(float, scores)) == [expected.npmi, expected.a_given_b, expected.b_given_a]
