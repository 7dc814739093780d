from denograph.metrics import score


def score_sentence(text, metric="tuples"):
    return score([text], [["A man on a sofa feeds a brown dog."]], metrics=metric)[0].value


def test_tuple_f_score_credits_synonyms_hypernyms_and_roles():
    assert score_sentence("A man on a sofa is feeding the brown dog") == 1
    paraphrase_score = score_sentence("A man on a couch feeds a brown poodle.")
    assert 1 > paraphrase_score > score_sentence("A man feeds a cat.") > 0
    swapped_score = score_sentence("A dog feeds a man.")
    assert (
        score_sentence("A man feeds a dog.") > swapped_score > score_sentence("Waves crash.") == 0
    )


def test_meteor_credits_synonyms():
    synonym_score = score_sentence("A man on a couch", "meteor")
    assert synonym_score > score_sentence("A man on a horse", "meteor")
