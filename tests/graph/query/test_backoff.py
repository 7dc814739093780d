import math


def test_the_estimate_is_exact_if_both_phrases_have_images(backend_sample_graph):
    estimate = backend_sample_graph.estimate("tackle", given="play football")
    assert estimate.is_exact
    assert estimate.probability == backend_sample_graph.probability("tackle", "play football")


def test_a_phrase_without_images_backs_off_to_its_subphrases(backend_sample_graph):
    graph, given = backend_sample_graph, "Purple men play football on the moon."
    assert math.isnan(graph.probability("tackle", given))
    estimate = graph.estimate("tackle", given)
    assert not estimate.is_exact and {"purple", "moon"} <= set(estimate.left_out)
    assert "play football" in estimate.given[0].text
    images = set.intersection(*(set(graph.denotation(item.phrase)) for item in estimate.given))
    assert estimate.probability == len(graph.denotation("tackle") & images) / len(images) > 0


def test_a_rare_noun_backs_off_to_its_hypernym(tiny_graph):
    estimate = tiny_graph.estimate("beach", "A dachshund runs.")
    assert [subphrase.text for subphrase in estimate.given] == ["dog run"]


def test_negated_and_unknown_words_yield_no_subphrase(tiny_graph):
    estimate = tiny_graph.estimate("beach", "A woman without a dog")
    assert [subphrase.text for subphrase in estimate.given] == ["person"]
    assert math.isnan(tiny_graph.estimate("beach", "qwzx").probability)


def test_an_entailed_phrase_has_probability_one(backend_sample_graph):
    given = "A man in a kilt runs across the moon."
    assert backend_sample_graph.estimate("a man runs", given).probability == 1


def test_backoff_never_makes_a_phrase_trivially_true(backend_sample_graph):
    for a, given in ("a walrus", "a dog"), ("a ball chases a dog", "a dog chases a ball"):
        assert math.isnan(backend_sample_graph.estimate(a, given).probability)
