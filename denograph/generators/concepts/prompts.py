"""Prompt construction: concepts and retrieved captions, joined by the model's separator token."""

from collections import Counter
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import DecodeError, Struct, json

from denograph.errors import ModelError
from denograph.generators.concepts.retriever import RetrievedCaption
from denograph.words.inflection import locate_concepts

if TYPE_CHECKING:
    from denograph.models.seq2seq import Seq2Seq

METADATA_FILE_NAME = "denograph.json"
_MAX_CAPTION_CHARACTERS = 300
_INSTRUCTION_TEMPLATES = (
    "Generate a sentence that includes all the following words: {}",
    "Concepts: {} Write a sentence that includes all these words.",
)


class FinetuningMetadata(Struct):
    """The metadata file in a fine-tuned model's directory.

    Attributes:
        captions: The number of captions in each training prompt.
    """

    captions: int


def read_finetuning_metadata(model_name: str) -> FinetuningMetadata | None:
    """Return the model's metadata, or None if denograph did not fine-tune it."""
    path = Path(model_name, METADATA_FILE_NAME)
    try:
        return json.decode(path.read_bytes(), type=FinetuningMetadata) if path.is_file() else None
    except DecodeError as error:
        raise ModelError(f"{path} is corrupt: {error}") from error


def is_instruction_tuned(seq2seq: Seq2Seq) -> bool:
    """Whether the model is Flan-T5, detected by the gated activations that plain T5 lacks."""
    return bool(getattr(seq2seq.model.config, "is_gated_act", False))


def _sanitize_captions(seq2seq: Seq2Seq, captions: list[RetrievedCaption]) -> list[str]:
    return [seq2seq.sanitize_text(caption.text[:_MAX_CAPTION_CHARACTERS]) for caption in captions]


def build_visctg_prompt(
    seq2seq: Seq2Seq, concepts: list[str], captions: list[RetrievedCaption]
) -> str:
    """Return the VisCTG paper's input: the concepts, and then each caption after a separator."""
    segments = [" ".join(concepts), *_sanitize_captions(seq2seq, captions)]
    return f" {seq2seq.separator} ".join(segments)


def build_instruction_prompts(
    seq2seq: Seq2Seq,
    concepts: list[str],
    prompt_captions: list[RetrievedCaption],
    retrieved_captions: list[RetrievedCaption],
    with_variants: bool,
) -> list[str]:
    """Build prompts for an instruction-tuned model.

    The concepts come last, because a model that was not fine-tuned otherwise copies a caption.

    Args:
        seq2seq: The model.
        concepts: The concept set.
        prompt_captions: The captions to include.
        retrieved_captions: All retrieved captions, which determine the order of the concepts.
        with_variants: Divide the captions among three prompts. Diverse candidates improve the
            result more than many captions in one prompt do.

    Returns:
        One prompt, or with `with_variants` up to three distinct ones.
    """
    texts = _sanitize_captions(seq2seq, prompt_captions)
    split_index = (len(texts) + 1) // 2 if with_variants else len(texts)
    reordered_concepts = ", ".join(_sort_by_caption_order(concepts, retrieved_captions))
    variants = [
        [*texts[:split_index], _INSTRUCTION_TEMPLATES[0].format(reordered_concepts)],
        [*texts[split_index:], _INSTRUCTION_TEMPLATES[0].format(", ".join(concepts))],
        [*texts[:1], _INSTRUCTION_TEMPLATES[1].format(reordered_concepts)],
    ]
    selected_variants = variants if with_variants else variants[:1]
    return list(dict.fromkeys(map(f" {seq2seq.separator} ".join, selected_variants)))


def _sort_by_caption_order(concepts: list[str], captions: list[RetrievedCaption]) -> list[str]:
    """Sort the concepts as the captions order them, since models tend to keep the input order."""
    precedence: Counter[tuple[str, str]] = Counter()
    for caption in captions:
        positions = locate_concepts(caption.text, caption.concepts)
        ordered = [concept for _, concept in sorted(zip(positions, caption.concepts, strict=True))]
        precedence.update(dict.fromkeys(combinations(ordered, 2), len(ordered) ** 2))

    def compute_sort_key(concept: str) -> float:
        """Sum the smoothed margins by which the other concepts precede `concept`."""
        return sum(
            (precedence[other, concept] - precedence[concept, other])
            / (precedence[other, concept] + precedence[concept, other] + 4)
            for other in concepts
        )

    return sorted(concepts, key=compute_sort_key)
