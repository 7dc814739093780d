from denograph.graph.query.reduction_counts import count_reductions

TEXT = "A poodle runs."


def test_each_reduction_has_the_size_of_its_denotation(sample_graph):
    page = count_reductions(sample_graph.phrase_index, TEXT, 0, 1000)
    assert page.phrase.count == len(sample_graph.denotation(TEXT))
    assert page.image_counts == [
        len(sample_graph.denotation(step.phrase)) for step in page.reductions
    ]


def test_only_the_last_page_has_a_total(sample_graph):
    reductions = count_reductions(sample_graph.phrase_index, TEXT, 0, 1000).reductions
    total = len(reductions)
    inner_page = count_reductions(sample_graph.phrase_index, TEXT, total - 3, 2)
    last_page = count_reductions(sample_graph.phrase_index, TEXT, total - 2, 2)
    assert (inner_page.reductions, inner_page.total) == (reductions[-3:-1], None)
    assert (last_page.reductions, last_page.total) == (reductions[-2:], total)
