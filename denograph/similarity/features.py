"""Features that measure how well source sentences cover a target, grouped by knowledge source.

Heads files refer to features by name, so the names must not change. In a name, "best" and "most"
mean a maximum, "least" and "worst" a minimum, and "new" a target word that no source contains.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from rapidfuzz import fuzz

from denograph.graph.query import measures
from denograph.reducers.phrase import KINDS
from denograph.similarity.batch import ComparisonBatch
from denograph.similarity.contradiction import prove_contradiction
from denograph.similarity.corpus_statistics import CooccurrenceCounts, compose_vectors
from denograph.similarity.distributional import (
    COMPOSITION_OPERATORS,
    DISTRIBUTIONAL_MEASURES,
    compute_cosine,
)
from denograph.similarity.objections import find_objection
from denograph.similarity.proofs import prove_entailment
from denograph.similarity.term_graph import Factuality, Slot
from denograph.utils.arrays import Floats, RaggedArray

# Pairs of a feature name and its value for each comparison of a batch.
NamedColumns = Iterator[tuple[str, Floats]]
NEGATION_PATTERN = re.compile(r"\b(no|not|nobody|none|never|nothing|without)\b|n't", re.IGNORECASE)
_TOKEN_PATTERN = re.compile(r"[^\s.,;:!?\"]+|(?<=\d)[.,:](?=\d)")
_CORE_SLOTS = (Slot.SUBJECT, Slot.VERB, Slot.OBJECT)


def _aggregate_word_scores(batch: ComparisonBatch, prefix: str, scores: Floats) -> NamedColumns:
    """Reduce a word similarity from 0 to 1, given per cell of `term_grid`, to coverage features."""
    grid = batch.term_grid
    weights, slots = batch.term_weights[grid.row_targets], batch.term_slots[grid.row_targets]
    scores = np.maximum(scores, batch.exact_matches)
    best_scores = grid.max_per_row(scores)
    yield f"{prefix} mean", grid.mean_per_item(best_scores, weights, 1)
    yield f"{prefix} lacking", np.log1p(grid.sum_per_item((1 - best_scores) * weights))
    yield f"{prefix} least", grid.min_per_item(best_scores, slots != Slot.PREPOSITION, 1)

    unmatched_scores = grid.max_per_row(scores * batch.is_unmatched_source)
    unmatched_weights = weights * batch.is_unmatched_target
    yield f"{prefix} new", grid.mean_per_item(unmatched_scores, unmatched_weights, 1)

    is_same_slot = batch.term_slots[grid.cell_sources] == batch.term_slots[grid.cell_targets]
    same_slot_scores = grid.max_per_row(scores * is_same_slot)
    for slot in _CORE_SLOTS:
        slot_mean = grid.mean_per_item(same_slot_scores, weights * (slots == slot), 0.7)
        yield f"{prefix} {slot.name.lower()}", slot_mean
    is_noun = (slots <= Slot.OTHER_NOUN) & (slots != Slot.VERB)
    yield f"{prefix} nouns", grid.mean_per_item(best_scores, weights * is_noun, 1)


def _aggregate_link_scores(batch: ComparisonBatch, prefix: str, scores: Floats) -> NamedColumns:
    """Measure how well the target's links match source links between similar words.

    `scores` is a word similarity for each cell of `term_grid`.
    """
    links, grid = batch.links, batch.links.grid
    endpoint_scores = np.minimum(scores[links.head_cells], scores[links.dependent_cells])
    role_scores = np.maximum(links.has_same_role, 0.6 * links.is_preposition_pair)
    best_scores = grid.max_per_row(endpoint_scores * role_scores)
    yield f"{prefix} links", grid.mean_per_item(best_scores, links.is_stated * 1.0, 0.8)
    yield f"{prefix} core links", grid.min_per_item(best_scores, links.is_core, 0.8)
    swapped_scores = grid.max_per_row(endpoint_scores * links.has_swapped_roles)
    swap_gains = np.maximum(swapped_scores - best_scores, 0)
    yield f"{prefix} swapped", grid.max_per_item(swap_gains, links.is_core, 0)


def _aggregate_phrase_scores(batch: ComparisonBatch, prefix: str, scores: Floats) -> NamedColumns:
    """Reduce a score for each cell of the phrase grid, weighting phrases by their IDF."""
    phrases, grid = batch.phrases, batch.phrases.grid
    is_phrase = phrases.sizes > 0  # false for padding
    idf = np.log((batch.statistics.image_count + 1) / (phrases.image_counts + 1)) * is_phrase
    padding_score = np.minimum(scores.min(), 0)
    best_scores = grid.max_per_row(np.where(is_phrase[grid.cell_sources], scores, padding_score))
    best_scores = np.where(grid.row_widths > 1, best_scores, 0)
    mean_scores = grid.mean_per_row(scores, idf[grid.cell_sources])

    sizes, kinds = phrases.sizes[grid.row_targets], phrases.kinds[grid.row_targets]
    weights = idf[grid.row_targets]
    max_sizes = grid.max_per_item(sizes * 1.0, sizes >= 0, 0)
    is_longest = (sizes > 0) & (sizes == max_sizes[grid.row_items])
    for name, row_scores in (f"{prefix} best", best_scores), (f"{prefix} overall", mean_scores):
        yield f"{name} mean", grid.mean_per_item(row_scores, weights, 0)
        yield f"{name} least", grid.min_per_item(row_scores, sizes > 0, 0)
        yield f"{name} longest", grid.mean_per_item(row_scores, weights * is_longest, 0)
        for kind in ("S", "VP", "V", "NP"):
            kind_weights = weights * (kinds == KINDS.index(kind))
            yield f"{name} {kind}", grid.mean_per_item(row_scores, kind_weights, 0)


def _compute_word_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield bag-of-words overlap features."""
    grid = batch.term_grid
    yield from _aggregate_word_scores(batch, "word", batch.exact_matches)
    weights, slots = batch.term_weights[grid.row_targets], batch.term_slots[grid.row_targets]
    match_rates = grid.mean_per_row(batch.exact_matches, np.ones(len(grid.cell_rows)))
    match_counts = match_rates * grid.row_widths
    source_fractions = np.minimum(match_counts / batch.sources.sizes[grid.row_items], 1)
    yield "word sources", grid.mean_per_item(source_fractions, weights, 0)
    yield "word share", grid.mean_per_item(match_counts > 0, np.ones(len(weights)), 0)
    yield "terms", np.log(grid.sum_per_item(np.ones(len(weights))))
    yield "weight", np.log1p(grid.sum_per_item(weights))
    for slot in Slot:
        unmatched_counts = grid.sum_per_item((slots == slot) & (match_counts == 0))
        yield f"new {slot.name.lower()}", np.minimum(unmatched_counts, 3)
    for slot in _CORE_SLOTS:
        yield f"has {slot.name.lower()}", np.minimum(grid.sum_per_item(slots == slot), 2)


def _compute_surface_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield string similarity features, which parser errors do not affect."""
    rows = []
    for sources, target in batch.comparisons:
        target_text, source_texts = target.text.lower(), [source.text.lower() for source in sources]
        rows.append(
            (
                max(fuzz.ratio(target_text, text) for text in source_texts) / 100,
                max(fuzz.token_set_ratio(target_text, text) for text in source_texts) / 100,
                np.log(len(target_text)),
                NEGATION_PATTERN.search(target_text) is not None,
                _TOKEN_PATTERN.findall(target_text) in map(_TOKEN_PATTERN.findall, source_texts),
            )
        )
    names = "spelling", "spelling of words", "length", "denying word", "same words"
    yield from zip(names, np.array(rows, np.float64).T, strict=True)


def _compute_thesaurus_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield features from WordNet relations, and from the polarity of related words."""
    grid, relations = batch.term_grid, batch.relations
    for prefix, scores in ("entailed", batch.entailment_scores), ("near", relations.similarity):
        yield from _aggregate_word_scores(batch, prefix, scores)
        yield from _aggregate_link_scores(batch, prefix, scores)
    is_unmatched = grid.max_per_row(batch.exact_matches) == 0
    for name, scores in (
        ("new and same", relations.synonym),
        ("new and up", relations.hypernym),
        ("new and down", relations.hyponym),
        ("new and opposed", relations.antonym),
    ):
        best_scores = grid.max_per_row(scores * batch.is_unmatched_source)
        yield name, grid.max_per_item(best_scores, is_unmatched, 0)

    all_rows, weights = np.ones(len(grid.row_targets), bool), batch.term_weights[grid.row_targets]
    factualities = batch.term_factualities[grid.row_targets]
    is_negated = factualities == Factuality.NEGATED
    entailment_scores = grid.max_per_row(batch.entailment_scores)
    yield "entailed in mood", grid.min_per_item(entailment_scores, all_rows, 1)
    is_source_negated = batch.term_factualities[grid.cell_sources] == Factuality.NEGATED
    flipped_scores = relations.similarity * (is_source_negated != is_negated[grid.cell_rows])
    flip_gains = np.maximum(grid.max_per_row(flipped_scores) - entailment_scores, 0)
    yield "flipped", grid.mean_per_item(flip_gains, weights, 0)
    yield "most flipped", grid.max_per_item(flip_gains, all_rows, 0)
    yield "denied", grid.mean_per_item(is_negated, weights, 0)
    similarities = grid.max_per_row(relations.similarity)
    yield "denied and near", grid.min_per_item(similarities, is_negated, 0)
    yield "unreal", grid.mean_per_item(factualities == Factuality.NONFACTUAL, weights, 0)


def _compute_logic_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield binary features for proofs and objections."""
    rows = []
    for sources, target in batch.comparisons:
        # A strict proof implies a relaxed one, so it is attempted only where that succeeds.
        entailing = [source for source in sources if prove_entailment(source, target, relaxed=True)]
        is_proved = any(prove_entailment(source, target) for source in entailing)
        refuting = [
            source for source in sources if prove_contradiction(source, target, relaxed=True)
        ]
        is_refuted = not is_proved and any(
            prove_contradiction(source, target) for source in refuting
        )
        is_blocked = not is_proved and bool(find_objection(sources, target))
        rows.append((is_proved, bool(entailing), is_refuted, bool(refuting), is_blocked))
    names = "proved", "loosely proved", "refuted", "loosely refuted", "objected"
    yield from zip(names, np.array(rows, np.float64).T, strict=True)


def _compute_distributional_features(measure: str, batch: ComparisonBatch) -> NamedColumns:
    """Yield features from the similarity of word vectors under `measure`."""
    grid, scores = batch.term_grid, batch.compute_vector_similarity(measure)
    yield from _aggregate_word_scores(batch, measure, scores)
    weights, slots = batch.term_weights[grid.row_targets], batch.term_slots[grid.row_targets]
    mean_scores = grid.mean_per_row(scores, batch.term_weights[grid.cell_sources])
    yield f"{measure} overall", grid.mean_per_item(mean_scores, weights, 0)
    yield f"{measure} least overall", grid.min_per_item(mean_scores, slots < Slot.COUNT, 0)


def _compute_compositional_features(operator: str, batch: ComparisonBatch) -> NamedColumns:
    """Yield features from the cosine of sentence vectors that are composed by `operator`."""
    is_content = batch.term_slots != Slot.PREPOSITION
    offsets = np.cumsum([0, *is_content])[batch.term_offsets]
    content_words = RaggedArray(offsets, batch.term_words[is_content])
    vectors = compose_vectors(batch.word_vectors, content_words, operator)
    sources, starts = batch.sources, batch.sources.offsets[:-1]
    scores = compute_cosine(vectors[sources.values], vectors[batch.targets[sources.row_indices]])
    yield f"{operator} best", np.maximum.reduceat(scores, starts)
    yield f"{operator} mean", np.add.reduceat(scores, starts) / sources.sizes
    yield f"{operator} least", np.minimum.reduceat(scores, starts)


def _compute_positive_npmi(counts: CooccurrenceCounts, image_count: int) -> Floats:
    return np.fmax(measures.compute_npmi(*counts, image_count), 0)


def _compute_smoothed_pmi(counts: CooccurrenceCounts, image_count: int) -> Floats:
    """Return PMI with add-one smoothing, which tends to 0 where the expected count is small."""
    expected = counts.first * (counts.second / max(image_count, 1))
    return np.asarray(np.log((counts.shared + 1) / (expected + 1)))


def _compute_npmi_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield features from the association between denotations of words and short phrases."""
    grid, image_count = batch.term_grid, batch.statistics.image_count
    image_counts, caption_counts = batch.word_cooccurrences
    word_npmi = _compute_positive_npmi(image_counts, image_count)
    yield from _aggregate_word_scores(batch, "nPMI", word_npmi)
    # Words with the same referent co-occur in images, but rarely within one caption.
    exclusivity = np.clip(1 - caption_counts.shared / np.maximum(image_counts.shared, 1), 0, 1)
    substitutability = np.minimum(word_npmi * exclusivity**2 * 1.5, 1)
    yield from _aggregate_word_scores(batch, "alike", substitutability)
    yield from _aggregate_link_scores(
        batch, "alike", np.maximum(substitutability, batch.exact_matches)
    )
    is_attested = grid.max_per_row(image_counts.second) > 1
    yield "known words", grid.mean_per_item(is_attested, batch.term_weights[grid.row_targets], 0)

    phrases, phrase_grid = batch.phrases, batch.phrases.grid
    yield "known phrases", phrases.attested_fractions[batch.targets]
    phrase_npmi = _compute_positive_npmi(phrases.cooccurrences, image_count)
    yield from _aggregate_phrase_scores(batch, "phrase nPMI", phrase_npmi)
    phrase_pmi = _compute_smoothed_pmi(phrases.cooccurrences, image_count)
    yield from _aggregate_phrase_scores(batch, "lift", phrase_pmi)
    is_phrase = phrases.sizes[phrase_grid.row_targets] > 0
    yield "lift worst", phrase_grid.min_per_item(phrase_grid.min_per_row(phrase_pmi), is_phrase, 0)


def _compute_probability_features(batch: ComparisonBatch) -> NamedColumns:
    """Yield features from P(target phrase | source phrase), smoothed toward the prior."""
    phrases, grid = batch.phrases, batch.phrases.grid
    image_count = max(batch.statistics.image_count, 1)
    source_counts, target_counts, shared_counts = phrases.cooccurrences
    probabilities = (shared_counts + target_counts / image_count) / (source_counts + 1)
    scores = np.sqrt(probabilities) * (source_counts > 0)
    yield from _aggregate_phrase_scores(batch, "probability", scores)
    prior_scores = np.sqrt(phrases.image_counts[grid.row_targets] / image_count)
    yield "prior", grid.min_per_item(prior_scores, prior_scores > 0, 0)


FEATURE_GROUPS: dict[str, Callable[[ComparisonBatch], NamedColumns]] = {
    "words": _compute_word_features,
    "surface": _compute_surface_features,
    "thesaurus": _compute_thesaurus_features,
    "logic": _compute_logic_features,
    **{name: partial(_compute_distributional_features, name) for name in DISTRIBUTIONAL_MEASURES},
    **{name: partial(_compute_compositional_features, name) for name in COMPOSITION_OPERATORS},
    "npmi": _compute_npmi_features,
    "probability": _compute_probability_features,
}
GRAPH_FREE_GROUPS = ("words", "surface", "thesaurus", "logic")
DEFAULT_GROUPS = (*GRAPH_FREE_GROUPS, "cosine", "sum", "npmi", "probability")


def compute_features(batch: ComparisonBatch, groups: Sequence[str]) -> dict[str, Floats]:
    """Return the features of `groups`, keyed by "group: name", with one value per comparison."""
    return {
        f"{group}: {name}": values
        for group in groups
        for name, values in FEATURE_GROUPS[group](batch)
    }
