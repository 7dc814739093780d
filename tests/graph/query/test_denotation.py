from collections.abc import Set


def test_a_denotation_is_a_set_of_image_ids(backend_tiny_graph):
    running_images = backend_tiny_graph.denotation("dogs running")
    assert isinstance(running_images, Set)
    assert running_images == {"a", "b"} == backend_tiny_graph.denotation("animal run")
    assert backend_tiny_graph.denotation("dog") - running_images == {"c"}
    assert backend_tiny_graph.denotation("a poodle on a beach") == {"a"}
    assert backend_tiny_graph.denotation("a dog runs and a surfer rides") == set()


def test_evidence_has_the_matching_words(backend_tiny_graph):
    evidence = backend_tiny_graph.denotation("animal run").evidence()
    assert [(item.image, item.words) for item in evidence] == [
        ("a", ["poodle", "runs"]),
        ("b", ["dog", "running"]),
    ]
    shared_evidence = backend_tiny_graph.shared_evidence("poodle", "surfer")
    assert [item.words for item in shared_evidence] == [["poodle"], ["surfer"]]


def test_split_partitions_by_another_phrase(backend_sample_graph):
    dogs, beach = backend_sample_graph.denotation("dog"), backend_sample_graph.denotation("beach")
    shared, rest = dogs.split("beach")
    assert (set(shared), set(rest)) == (dogs & beach, dogs - beach) and shared and rest
    assert rest.evidence(offset=1, limit=2) == dogs.evidence(images=sorted(rest)[1:3])
