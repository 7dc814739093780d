"""Reward functions for self-critical training. Several rewards are weighted and summed."""

from collections.abc import Callable, Iterable, Sequence

from denograph.errors import InputError
from denograph.generators.captioning.inputs import CaptionExample
from denograph.metrics.ngram import DocumentFrequencies, Tokens, compute_cider_d, tokenize_text
from denograph.metrics.smatch_alignment import AmrParser, SmatchCounts, match_best_references

REWARD_NAMES = ("smatch", "cider", "similarity")
# Maps examples, and one generated caption for each, to one reward per caption.
Reward = Callable[[Sequence[CaptionExample], Sequence[str]], list[float]]
# With these weights, each reward varies about as much as Smatch between one photo's samples.
_CIDER_WEIGHT = 0.3
_SIMILARITY_WEIGHT = 2.5


def _create_smatch_reward(amr_parser: AmrParser | None) -> Reward:
    def compute_rewards(examples: Sequence[CaptionExample], texts: Sequence[str]) -> list[float]:
        """Return each caption's contribution to the batch's Smatch, which is the rewards' mean."""
        matches = match_best_references(texts, [[example.text] for example in examples], amr_parser)
        total = SmatchCounts.sum_counts(matches)
        mean_size = (total.predicted + total.expected) / len(matches)
        return [
            total.f + (2 * match.shared - total.f * (match.predicted + match.expected)) / mean_size
            for match in matches
        ]

    return compute_rewards


def _tokenize_with_end(text: str) -> Tokens:
    """Count the end as a token, or a caption would gain by stopping early: "a dog runs in a"."""
    return (*tokenize_text(text), ".")


def _create_cider_reward(reference_examples: Sequence[CaptionExample]) -> Reward:
    references: dict[str, list[Tokens]] = {}
    for example in reference_examples:
        references.setdefault(example.image, []).append(_tokenize_with_end(example.text))
    frequencies = DocumentFrequencies.from_references(references.values())

    def compute_rewards(examples: Sequence[CaptionExample], texts: Sequence[str]) -> list[float]:
        return [
            _CIDER_WEIGHT
            * compute_cider_d(_tokenize_with_end(text), references[example.image], frequencies)
            for example, text in zip(examples, texts, strict=True)
        ]

    return compute_rewards


def _create_similarity_reward(encoder_name: str) -> Reward:
    from denograph.models.embedders import PhotoEmbedder  # Imports torch.

    embedder = PhotoEmbedder(encoder_name)

    def compute_rewards(examples: Sequence[CaptionExample], texts: Sequence[str]) -> list[float]:
        return [
            _SIMILARITY_WEIGHT * float(example.scene.vectors[0] @ text_vector)
            for example, text_vector in zip(examples, embedder.embed_texts(texts), strict=True)
        ]

    return compute_rewards


def validate_reward_names(names: Iterable[str]) -> list[str]:
    """Validate and normalize the names of rewards.

    Args:
        names: One name, or several, in any letter case.

    Returns:
        The distinct names, in lower case and sorted.

    Raises:
        InputError: A name is not in `REWARD_NAMES`.
    """
    requested = sorted({name.lower() for name in ([names] if isinstance(names, str) else names)})
    if unknown := [name for name in requested if name not in REWARD_NAMES]:
        raise InputError(f"unknown reward {unknown[0]!r}; choose from {', '.join(REWARD_NAMES)}")
    return requested


def create_combined_reward(
    names: Sequence[str],
    reference_examples: Sequence[CaptionExample],
    encoder_name: str,
    amr_parser: AmrParser | None,
) -> Reward:
    """Create the sum of several rewards.

    Args:
        names: Validated reward names.
        reference_examples: All training and dev examples, which are the references for "cider".
        encoder_name: The image-text model for "similarity".
        amr_parser: The parser for "smatch". With None, graphs come from denograph's readings.

    Returns:
        A function from examples and their generated captions to one reward per caption.
    """
    factories: dict[str, Callable[[], Reward]] = {
        "smatch": lambda: _create_smatch_reward(amr_parser),
        "cider": lambda: _create_cider_reward(reference_examples),
        "similarity": lambda: _create_similarity_reward(encoder_name),
    }
    rewards = [factories[name]() for name in names]

    def sum_rewards(examples: Sequence[CaptionExample], texts: Sequence[str]) -> list[float]:
        columns = [reward(examples, texts) for reward in rewards]
        return [sum(values) for values in zip(*columns, strict=True)]

    return sum_rewards
