import pytest

from denograph import DenographError
from denograph.metrics import score

MODELS = {
    "bert_model": "distilbert/distilbert-base-uncased",
    "language_model": "distilbert/distilgpt2",
}
REFERENCE = "A dog runs on the beach."


def compute_scores(text, **models):
    """Score `text` together with an empty hypothesis."""
    metrics = ["bertscore", "perplexity"]
    results = score([text, ""], [[REFERENCE]] * 2, metrics=metrics, **MODELS | models)
    return {result.name: result.value for result in results}


@pytest.mark.models
def test_scores_rank_a_copy_a_paraphrase_and_random_words():
    copy, paraphrase, random_words = map(
        compute_scores, (REFERENCE, "A puppy is running by the sea.", "Of tax the blue an.")
    )
    assert copy["BERTScore"] == pytest.approx(0.5)
    assert 0.5 > paraphrase["BERTScore"] > random_words["BERTScore"]
    assert random_words["perplexity"] > 3 * copy["perplexity"] > 3


@pytest.mark.models
def test_wrong_model_architecture_is_rejected():
    for parameter, model_name in zip(MODELS, reversed(MODELS.values()), strict=True):
        with pytest.raises(DenographError, match=f"`{parameter}` {model_name} is not"):
            compute_scores(REFERENCE, **{parameter: model_name})
