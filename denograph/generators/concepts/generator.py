"""Concept-to-text generation, grounded in retrieved captions (VisCTG; Feng et al., 2022)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from denograph.errors import InputError
from denograph.generators.captioning.captioner import Captioner
from denograph.generators.concepts import prompts
from denograph.generators.concepts.inputs import ConceptSet, validate_concept_sets
from denograph.generators.concepts.photo_retriever import PhotoCaptionRetriever
from denograph.generators.concepts.reranker import compute_attestation_scores, select_best_candidate
from denograph.generators.concepts.retriever import (
    CaptionRetriever,
    RetrievedCaption,
    select_covering_captions,
)
from denograph.generators.postprocess import format_sentence
from denograph.graph.arguments import resolve_disable_progress, validate_count
from denograph.graph.graph import Graph
from denograph.models.loading import ModelName, require_torch, resolve_model_name
from denograph.similarity.extractor import ImageFinder
from denograph.utils.arrays import Array
from denograph.utils.iterables import collect_items
from denograph.utils.notebook import HtmlRepr, ResultList
from denograph.words.inflection import detect_mentions

if TYPE_CHECKING:
    from denograph.models.seq2seq import Beam

DEFAULT_MODEL = "google/flan-t5-base"
DEFAULT_CAPTION_COUNT = 4
BEAM_WIDTH = 4
# A small bonus keeps the sentence fluent. Larger ones are tried on the sets that it fails to cover.
_COVERAGE_BONUSES = (1.3, 5.0, 40.0)
_BATCH_SIZE = 32


@dataclass(frozen=True)
class Generation(HtmlRepr):
    """A sentence generated from a concept set.

    Attributes:
        text: The sentence.
        concepts: The normalized concepts.
        captions: The retrieved captions that were in the model's prompts.
        missing: The concepts that `text` does not mention in any inflection.
    """

    text: str
    concepts: list[str]
    captions: list[RetrievedCaption]
    missing: list[str]


@dataclass
class _GenerationTask:
    """One concept set's inputs, and the candidates that have been decoded for it so far."""

    concepts: list[str]
    excluded_images: Array
    retrieved_captions: list[RetrievedCaption]
    prompt_captions: list[RetrievedCaption]
    prompts: list[str]
    beams: list[Beam] = field(default_factory=list)

    @property
    def is_covered(self) -> bool:
        """Whether some candidate mentions every concept."""
        return any(all(detect_mentions(beam.text, self.concepts)) for beam in self.beams)


class ConceptGenerator:
    """Generates a sentence that mentions given concepts, prompted with retrieved captions.

    Args:
        graph: The graph to retrieve captions from.
        model: The name or directory of a BART or T5 checkpoint; `google/flan-t5-base` by default.
        captions: How many retrieved captions the model is given; 0 disables grounding. The
            default is the number that the model was fine-tuned with, or else 4.
        retrieval: "graph" or "index" to use only that source. By default the graph is used, and
            also its caption index if it has one.
        captioner: Retrieve photos instead, and use this captioner's captions of them.
        steer: Constrain decoding to cover every concept, and rerank the candidates. If false,
            the best candidate of a plain beam search is returned.

    Attributes:
        captions: The number of captions that the model is given.

    Raises:
        InputError: `captions` or `retrieval` is invalid, `retrieval` is given with `captioner`,
            or `captioner` belongs to another graph.
        ModelError: `model` cannot be loaded.
        StaleIndexError: An index that `retrieval` or `captioner` needs is missing or outdated.
    """

    def __init__(
        self,
        graph: Graph,
        model: ModelName | None = None,
        *,
        captions: int | None = None,
        retrieval: str | None = None,
        captioner: Captioner | None = None,
        steer: bool = True,
    ) -> None:
        validate_count("captions", captions)
        if captioner and retrieval:
            raise InputError(
                f"`captioner` retrieves photos, so omit `retrieval`, which is {retrieval!r}"
            )
        self._retriever = (
            PhotoCaptionRetriever(graph, captioner)
            if captioner
            else CaptionRetriever(graph, retrieval)
        )
        self._steer = steer
        self._image_finder = ImageFinder(self._retriever.graph)
        require_torch()
        # Both modules import torch.
        from denograph.generators.concepts.constraints import SubwordVocabulary
        from denograph.models.seq2seq import Seq2Seq

        self._seq2seq = seq2seq = Seq2Seq(resolve_model_name(model or DEFAULT_MODEL))
        seq2seq.accelerate_inference()
        metadata = prompts.read_finetuning_metadata(seq2seq.name)
        default_caption_count = metadata.captions if metadata else DEFAULT_CAPTION_COUNT
        self.captions = default_caption_count if captions is None else captions
        self._uses_instructions = not metadata and prompts.is_instruction_tuned(seq2seq)
        self._vocabulary = SubwordVocabulary(
            seq2seq.tokenizer, seq2seq.model.config.vocab_size, seq2seq.model.device
        )

    def _create_task(
        self, concepts: list[str], excluded_images: Array, retrieved: list[RetrievedCaption]
    ) -> _GenerationTask:
        prompt_captions = select_covering_captions(retrieved, self.captions)
        if self._uses_instructions:
            prompt_texts = prompts.build_instruction_prompts(
                self._seq2seq, concepts, prompt_captions, retrieved, with_variants=self._steer
            )
        else:
            prompt_texts = [prompts.build_visctg_prompt(self._seq2seq, concepts, prompt_captions)]
        return _GenerationTask(concepts, excluded_images, retrieved, prompt_captions, prompt_texts)

    def _decode_candidates(self, tasks: list[_GenerationTask], bonus: float) -> None:
        """Run beam search on every prompt, and append the beams to its task."""
        from denograph.generators.concepts.constraints import CoverageConstraint  # Imports torch.

        task_by_row = [task for task in tasks for _ in task.prompts]

        def create_constraint(rows: list[int]) -> CoverageConstraint:
            concept_sets = [task_by_row[row].concepts for row in rows]
            return CoverageConstraint(self._vocabulary, concept_sets, bonus)

        prompt_texts = [prompt for task in tasks for prompt in task.prompts]
        beam_width = BEAM_WIDTH if self._uses_instructions or not self._steer else 2 * BEAM_WIDTH
        beams_by_row = dict(
            self._seq2seq.generate_beams(
                prompt_texts, beam_width, create_constraint if self._steer else None
            )
        )
        for row, task in enumerate(task_by_row):
            task.beams += beams_by_row[row]

    def _select_sentence(self, task: _GenerationTask) -> str:
        beams = [beam._replace(text=format_sentence(beam.text)) for beam in task.beams if beam.text]
        if not beams or not self._steer:
            return beams[0].text if beams else ""
        phrase_index = self._retriever.graph.phrase_index
        readings = list(phrase_index.reader.read_many([beam.text for beam in beams]))
        attestations = compute_attestation_scores(phrase_index, readings, task.excluded_images)
        return select_best_candidate(beams, task.concepts, task.retrieved_captions, attestations)

    def _generate_batch(
        self, concept_sets: list[list[str]], exclusions: list[Array]
    ) -> Iterator[Generation]:
        if self.captions:
            retrieved = self._retriever.retrieve_captions(concept_sets, exclusions)
        else:
            retrieved = [[] for _ in concept_sets]
        tasks = list(map(self._create_task, concept_sets, exclusions, retrieved, strict=True))
        for bonus in _COVERAGE_BONUSES if self._steer else (0,):
            self._decode_candidates([task for task in tasks if not task.is_covered], bonus)
        for task in tasks:
            text = self._select_sentence(task)
            mentions = zip(task.concepts, detect_mentions(text, task.concepts), strict=True)
            missing = [concept for concept, is_mentioned in mentions if not is_mentioned]
            yield Generation(text, task.concepts, task.prompt_captions, missing)

    def _find_image_numbers(self, image_ids: Iterable[str]) -> Array:
        return np.array(sorted(self._image_finder.collect_image_numbers(image_ids)), np.int64)

    def generate(
        self,
        concept_sets: Iterable[ConceptSet],
        *,
        without: Iterable[Iterable[str]] | None = None,
        progress: bool | None = None,
    ) -> list[Generation]:
        """Generate one sentence per concept set.

        Args:
            concept_sets: Sets of 1 to 12 concepts. Each is an iterable of words or short phrases,
                or one delimited string.
            without: For each set, the ids of the images to exclude from retrieval and reranking.
            progress: Whether to show a progress bar; by default on a terminal.

        Returns:
            One generation per set, in order.

        Raises:
            InputError: A set is malformed, or `without` does not have one entry per set.
        """
        validated_sets = validate_concept_sets(concept_sets)
        set_count = len(validated_sets)
        excluded_ids = [] if without is None else collect_items(without, "without")
        exclusions = list(map(self._find_image_numbers, excluded_ids or [()] * set_count))
        if len(exclusions) != set_count:
            raise InputError(
                f"there are {set_count} concept sets, but `without` has {len(exclusions)}; "
                "pass one entry per set"
            )
        generations = ResultList[Generation]()
        disable_progress = resolve_disable_progress(progress) if set_count > _BATCH_SIZE else True
        with tqdm(
            total=set_count, desc="Generating", unit=" sets", disable=disable_progress
        ) as bar:
            for start in range(0, set_count, _BATCH_SIZE):
                batch = slice(start, start + _BATCH_SIZE)
                generations += self._generate_batch(validated_sets[batch], exclusions[batch])
                bar.update(len(validated_sets[batch]))
        return generations
