"""BERTScore and perplexity, from pretrained models in full precision."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from tqdm import tqdm
from transformers import (
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
)

from denograph.errors import InputError, ModelError
from denograph.metrics.ngram import compute_f_score
from denograph.models.device import get_device, map_batches
from denograph.models.loading import translate_load_errors
from denograph.models.pretrained import load_pretrained, load_tokenizer

# The layers that BERTScore's authors selected. For any other model, the last layer is used.
BERTSCORE_LAYERS = {"roberta-large": 17, "roberta-base": 10, "distilbert-base-uncased": 5}


def _is_encoder(config: Any) -> bool:
    return type(config) in MODEL_FOR_MASKED_LM_MAPPING and not config.is_encoder_decoder


def _validate_token_counts(token_counts: Iterable[int], limit: int, model_name: str) -> None:
    """Reject texts over `limit` tokens, because truncation would silently score only a prefix."""
    for item_number, token_count in enumerate(token_counts, 1):
        if token_count > limit:
            raise InputError(
                f"item {item_number} has a text of {token_count:,} tokens; "
                f"the limit of {model_name} is {limit:,}"
            )


def _map_items[Result](
    score_item: Callable[[int], Result], item_count: int, description: str
) -> list[Result]:
    """Call `score_item` on each item index in parallel, with a progress bar."""
    results = map_batches(score_item, range(item_count))
    return list(tqdm(results, description, item_count, unit=" items", disable=None))


def _compute_greedy_f_score(similarities: Any) -> float:
    """Match tokens greedily, given their similarities in the shape (hypothesis, reference)."""
    # The special tokens at both ends can be matched, but are not scored themselves.
    precision, recall = similarities.amax(1)[1:-1].mean(), similarities.amax(0)[1:-1].mean()
    return compute_f_score(float(precision), float(recall))


def compute_bertscores(
    hypotheses: Sequence[str], references: Sequence[Sequence[str]], model_name: str
) -> list[float]:
    """Compute BERTScore F1, without IDF weights or baseline rescaling.

    Args:
        hypotheses: The texts to score.
        references: The references of each hypothesis.
        model_name: The hub name or directory of an encoder.

    Returns:
        Each hypothesis's score against its best reference. An empty text scores 0.

    Raises:
        InputError: A text exceeds the model's context length.
        ModelError: The model cannot be loaded, or is not an encoder.
    """
    layer_count = BERTSCORE_LAYERS.get(model_name.rpartition("/")[2])
    with translate_load_errors(model_name):
        tokenizer = load_tokenizer(model_name, add_prefix_space=True)
        config = AutoConfig.from_pretrained(
            model_name, **({"num_hidden_layers": layer_count} if layer_count else {})
        )
        if not _is_encoder(config):
            raise ModelError(
                f"`bert_model` {model_name} is not an encoder; BERTScore needs one such as RoBERTa"
            )
        model = load_pretrained(
            AutoModel, model_name, uses_pooler=False, config=config, dtype=torch.float32
        )
    model.to(get_device())
    options = {"padding": True, "verbose": False, "return_tensors": "pt"}
    batches = [
        tokenizer([text.strip() for text in (hypothesis, *item_references)], **options)
        for hypothesis, item_references in zip(hypotheses, references, strict=True)
    ]
    context_length = min(tokenizer.model_max_length, config.max_position_embeddings)
    _validate_token_counts(
        (batch.input_ids.shape[1] for batch in batches), context_length, model_name
    )

    def score_item(index: int) -> float:
        hidden_states = model(**batches[index].to(model.device)).last_hidden_state
        lengths = batches[index].attention_mask.sum(1).tolist()
        hypothesis_vectors, *reference_vectors = (
            torch.nn.functional.normalize(states[:length])
            for states, length in zip(hidden_states, lengths, strict=True)
        )
        matrices = (hypothesis_vectors @ vectors.T for vectors in reference_vectors)
        return max(
            (_compute_greedy_f_score(matrix) for matrix in matrices if min(matrix.shape) > 2),
            default=0.0,
        )

    return _map_items(score_item, len(hypotheses), "BERTScore")


def compute_surprisals(texts: Sequence[str], model_name: str) -> list[tuple[float, int]]:
    """Compute the negative log-likelihood of each text, conditioned on a start token.

    Args:
        texts: The texts to score.
        model_name: The hub name or directory of a causal language model.

    Returns:
        Each text's negative log-likelihood in nats, and its token count.

    Raises:
        InputError: A text exceeds the model's context length.
        ModelError: The model cannot be loaded, is not causal, or has no start token.
    """
    with translate_load_errors(model_name):
        tokenizer = load_tokenizer(model_name)
        config = AutoConfig.from_pretrained(model_name)
        if _is_encoder(config) or config.is_encoder_decoder or tokenizer.bos_token_id is None:
            raise ModelError(
                f"`language_model` {model_name} is not a causal model with a start token; "
                "perplexity needs one such as GPT-2"
            )
        model = load_pretrained(AutoModelForCausalLM, model_name, dtype=torch.float32)
        model = model.to(get_device())
    normalized_texts = [" ".join(text.split()) for text in texts]
    token_ids = tokenizer(normalized_texts, add_special_tokens=False, verbose=False).input_ids
    context_length = getattr(config, "max_position_embeddings", tokenizer.model_max_length)
    _validate_token_counts(map(len, token_ids), context_length - 1, model_name)

    def score_item(index: int) -> tuple[float, int]:
        tokens = torch.tensor([tokenizer.bos_token_id, *token_ids[index]], device=model.device)
        logits = model(tokens[None]).logits[0, :-1]
        loss = torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="sum")
        return float(loss), len(token_ids[index])

    return _map_items(score_item, len(texts), "Perplexity")
