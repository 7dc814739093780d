"""A batch of comparisons as integer columns, with the scores of their word and phrase pairs."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from denograph.reducers import labels as lb
from denograph.reducers.phrase import KINDS
from denograph.similarity.alignment import AlignmentGrid
from denograph.similarity.corpus_statistics import CooccurrenceCounts, CorpusStatistics
from denograph.similarity.distributional import DISTRIBUTIONAL_MEASURES, Vectors
from denograph.similarity.term_graph import Factuality, Slot, TermGraph, TermLink
from denograph.utils.arrays import (
    Array,
    Floats,
    RaggedArray,
    compute_offsets,
    concatenate_ranges,
    pack_pairs,
)
from denograph.words.thesaurus import compute_relation

# Source sentences and a target sentence. Features measure how well the sources cover the target.
SourcesAndTarget = tuple[Sequence[TermGraph], TermGraph]
_VECTOR_BATCH_SIZE = 64
_KIND_INDICES = {kind: index for index, kind in enumerate(KINDS)}


class RelationScores(NamedTuple):
    """The fields of `WordRelation`, in its order, as one array each."""

    synonym: Floats
    hypernym: Floats  # the target word is a hypernym of the source word
    hyponym: Floats
    antonym: Floats
    similarity: Floats


def _factorize_values[Value: Hashable](values: Sequence[Value]) -> tuple[list[Value], Array]:
    """Return the distinct values in order of appearance, and each value's index among them."""
    indices = {value: index for index, value in enumerate(dict.fromkeys(values))}
    return list(indices), np.fromiter(map(indices.__getitem__, values), np.int64, len(values))


class ComparisonBatch:
    """Comparisons in columnar form. Each distinct word pair is scored once.

    Terms, links and phrases are each indexed consecutively across the distinct term graphs.

    Attributes:
        term_graphs: The distinct term graphs.
        sources: The indices in `term_graphs` of each comparison's sources.
        targets: The index in `term_graphs` of each comparison's target.
        words: The distinct words.
        term_words: The index in `words` of each term.
        term_factualities: The `Factuality` of each term.
        term_slots: The `Slot` of each term.
        term_weights: The weight of each term, which is higher for rarer words.
        term_offsets: The index of each term graph's first term, followed by the term count.
        term_grid: The alignment grid of target terms and source terms.
    """

    def __init__(
        self, comparisons: Sequence[SourcesAndTarget], statistics: CorpusStatistics
    ) -> None:
        self.comparisons, self.statistics = comparisons, statistics
        all_sources = [source for sources, _ in comparisons for source in sources]
        all_targets = [target for _, target in comparisons]
        self.term_graphs, graph_indices = _factorize_values(all_sources + all_targets)
        source_counts = np.array([len(sources) for sources, _ in comparisons])
        self.sources = RaggedArray(
            compute_offsets(source_counts), graph_indices[: len(all_sources)]
        )
        self.targets = graph_indices[len(all_sources) :]

        terms = [term for term_graph in self.term_graphs for term in term_graph.terms]
        words, factualities, slots = zip(*terms, strict=True)
        self.words, self.term_words = _factorize_values(words)
        self.term_factualities = np.array(factualities, np.int8)
        self.term_slots = np.array(slots, np.int8)
        self.term_weights = np.array([word.weight for word in self.words])[self.term_words]
        term_counts = np.array([len(term_graph.terms) for term_graph in self.term_graphs])
        self.term_offsets = compute_offsets(term_counts)
        self.term_grid = grid = AlignmentGrid(*self.gather_elements(self.term_offsets))

        cell_pairs = pack_pairs(
            self.term_words[grid.cell_sources], self.term_words[grid.cell_targets]
        )
        word_pairs, self._cell_pair_indices = np.unique(cell_pairs, return_inverse=True)
        self._pair_sources, self._pair_targets = word_pairs >> 32, word_pairs.astype(np.int32)

    def gather_elements(self, offsets: Array) -> tuple[RaggedArray, RaggedArray]:
        """Return the element indices of each comparison's sources, and those of its target.

        `offsets` delimits the elements (terms, links or phrases) of each term graph.
        """
        elements = RaggedArray(offsets, np.arange(offsets[-1]))
        by_source = elements.take(self.sources.values)
        by_comparison = RaggedArray(by_source.offsets[self.sources.offsets], by_source.values)
        return by_comparison, elements.take(self.targets)

    @cached_property
    def relations(self) -> RelationScores:
        """The WordNet relations between the two words of each cell of `term_grid`."""
        words = np.array(self.words, object)
        relations = map(
            compute_relation, words[self._pair_sources], words[self._pair_targets], strict=True
        )
        scores = np.fromiter(chain.from_iterable(relations), np.float64)
        pair_scores = scores.reshape(-1, len(RelationScores._fields))
        return RelationScores(*pair_scores.T[:, self._cell_pair_indices])

    @cached_property
    def exact_matches(self) -> Floats:
        """1 for each cell whose two words have the same text, and 0 otherwise."""
        _, text_indices = _factorize_values([word.text for word in self.words])
        is_match = text_indices[self._pair_sources] == text_indices[self._pair_targets]
        return np.asarray(is_match[self._cell_pair_indices], np.float64)

    @cached_property
    def entailment_scores(self) -> Floats:
        """How strongly each cell's source word entails its target word.

        A word entails its hypernyms, but under negation its hyponyms.
        """
        source = self.term_factualities[self.term_grid.cell_sources]
        target = self.term_factualities[self.term_grid.cell_targets]
        relations = self.relations
        directed = np.where(target == Factuality.NEGATED, relations.hyponym, relations.hypernym)
        is_compatible = (source == target) | (
            (source == Factuality.FACTUAL) & (target == Factuality.NONFACTUAL)
        )
        return np.asarray(np.maximum(relations.synonym, directed) * is_compatible)

    @cached_property
    def is_unmatched_target(self) -> Array:
        """Whether each row's target term is a content word that occurs in no source."""
        is_content = self.term_slots[self.term_grid.row_targets] != Slot.PREPOSITION
        return np.asarray(is_content & (self.term_grid.max_per_row(self.exact_matches) == 0))

    @cached_property
    def is_unmatched_source(self) -> Array:
        """Whether each cell's source word is absent from the target."""
        keys = pack_pairs(self.term_grid.cell_items, self.term_grid.cell_sources)
        return ~np.isin(keys, keys[self.exact_matches > 0])

    @cached_property
    def word_numbers(self) -> Array:
        """The phrase number of each of `words` in the graph, or -1."""
        return self.statistics.find_word_numbers(word.label for word in self.words)

    @cached_property
    def word_vectors(self) -> Vectors:
        return self.statistics.compute_word_vectors(self.word_numbers)

    def compute_vector_similarity(self, measure: str) -> Floats:
        """Score the two words of each cell by one of `DISTRIBUTIONAL_MEASURES`."""
        vectors, sources, targets = self.word_vectors, self._pair_sources, self._pair_targets
        if measure == "cosine":
            norms = np.linalg.norm(vectors, axis=1, keepdims=True)
            unit_vectors = vectors / np.maximum(norms, 1e-30)
            pair_scores = (unit_vectors @ unit_vectors.T)[sources, targets]
        else:
            compute_scores = DISTRIBUTIONAL_MEASURES[measure]
            starts = range(0, len(sources), _VECTOR_BATCH_SIZE)
            chunks = (slice(start, start + _VECTOR_BATCH_SIZE) for start in starts)
            pair_scores = np.concatenate(
                [
                    compute_scores(vectors[sources[chunk]], vectors[targets[chunk]])
                    for chunk in chunks
                ]
            )
        return np.asarray(pair_scores[self._cell_pair_indices])

    def _expand_to_cells(self, pair_counts: CooccurrenceCounts) -> CooccurrenceCounts:
        return CooccurrenceCounts(*(column[self._cell_pair_indices] for column in pair_counts))

    @cached_property
    def word_cooccurrences(self) -> tuple[CooccurrenceCounts, CooccurrenceCounts]:
        """The co-occurrence counts of each cell's two words, over images and over captions."""
        statistics, word_pairs = self.statistics, (self._pair_sources, self._pair_targets)
        word_captions = statistics.get_word_captions(self.word_numbers)
        word_images = statistics.map_captions_to_images(word_captions)
        return (
            self._expand_to_cells(statistics.count_shared_images(word_images, *word_pairs)),
            self._expand_to_cells(statistics.count_shared_captions(word_captions, *word_pairs)),
        )

    @cached_property
    def phrases(self) -> PhraseAlignment:
        return PhraseAlignment(self)

    @cached_property
    def links(self) -> LinkAlignment:
        return LinkAlignment(self)


class PhraseAlignment:
    """The alignment grid of a batch's short phrases, restricted to those attested in the graph.

    Each term graph starts with a padding phrase of size 0, so that it has at least one element.

    Attributes:
        keys: The distinct phrase keys.
        attested_fractions: The fraction of each term graph's short phrases that are attested.
        key_indices: The index in `keys` of each element.
        sizes: The number of units of each element.
        kinds: The index in `KINDS` of each element's kind.
        image_counts: The denotation size of each element.
        grid: The alignment grid of target phrases and source phrases.
        cooccurrences: The image counts of the two phrases of each cell.
    """

    def __init__(self, batch: ComparisonBatch) -> None:
        statistics, padding = batch.statistics, {"": ("MOD", 0)}
        by_graph = [padding | term_graph.short_phrases for term_graph in batch.term_graphs]
        self.keys, key_indices = _factorize_values([key for phrases in by_graph for key in phrases])
        denotations = statistics.get_denotations(statistics.find_phrase_numbers(self.keys))
        kinds, unit_counts = zip(
            *(kind_and_size for phrases in by_graph for kind_and_size in phrases.values()),
            strict=True,
        )
        sizes, image_counts = np.array(unit_counts), denotations.sizes[key_indices]
        offsets = compute_offsets(np.array([len(phrases) for phrases in by_graph]))
        attested_counts = np.add.reduceat((image_counts > 0) * 1.0, offsets[:-1])
        self.attested_fractions = attested_counts / np.maximum(np.diff(offsets) - 1, 1)

        mask = (image_counts > 0) | (sizes == 0)
        self.key_indices, self.sizes = key_indices[mask], sizes[mask]
        self.kinds = np.array([_KIND_INDICES[kind] for kind in kinds])[mask]
        self.image_counts = image_counts[mask]
        self.grid = grid = AlignmentGrid(*batch.gather_elements(compute_offsets(mask)[offsets]))
        self.cooccurrences = statistics.count_shared_images(
            denotations, self.key_indices[grid.cell_sources], self.key_indices[grid.cell_targets]
        )


class LinkAlignment:
    """The alignment grid of a batch's links.

    Each term graph starts with an implied padding link, so that it has at least one element.

    Attributes:
        grid: The alignment grid of target links and source links.
        is_stated: Whether each row's link is stated in the text, rather than implied.
        is_core: Whether each row's link is a stated agent or patient link.
        has_same_role: Whether the two links of each cell have the same role.
        is_preposition_pair: Whether both links of each cell are prepositional.
        has_swapped_roles: Whether each cell pairs an agent link with a patient link.
        head_cells: For each cell, the cell of `term_grid` that pairs the two links' heads.
        dependent_cells: The same for their dependents.
    """

    def __init__(self, batch: ComparisonBatch) -> None:
        padding = TermLink(head=0, role="", dependent=0, implied=True)
        links = [link for term_graph in batch.term_graphs for link in (padding, *term_graph.links)]
        link_counts = np.array([len(term_graph.links) + 1 for term_graph in batch.term_graphs])
        heads, link_roles, dependents, is_implied = zip(*links, strict=True)
        roles, role_indices = _factorize_values(link_roles)
        sources, targets = batch.gather_elements(compute_offsets(link_counts))
        self.grid = grid = AlignmentGrid(sources, targets)

        is_core = np.array([role in (lb.AGENT, lb.PATIENT) for role in roles])[role_indices]
        is_preposition = np.array(["/" in role for role in roles])[role_indices]
        source_roles = role_indices[grid.cell_sources]
        self.is_stated = ~np.array(is_implied)[grid.row_targets]
        self.is_core = is_core[grid.row_targets] & self.is_stated
        # Role index 0 is the padding link's.
        self.has_same_role = (source_roles == role_indices[grid.cell_targets]) & (source_roles > 0)
        self.is_preposition_pair = (
            is_preposition[grid.cell_sources] & is_preposition[grid.cell_targets]
        )
        self.has_swapped_roles = (
            is_core[grid.cell_sources] & is_core[grid.cell_targets] & ~self.has_same_role
        )

        # A link's ends are term indices within its own term graph. To locate them in `term_grid`,
        # add the first column of its source, or the first row of its target.
        term_counts = np.diff(batch.term_offsets)
        source_starts = compute_offsets(term_counts[batch.sources.values])
        comparison_starts = source_starts[batch.sources.offsets[:-1]]
        source_columns = source_starts[:-1] - comparison_starts[batch.sources.row_indices]
        link_columns = np.repeat(source_columns, link_counts[batch.sources.values])
        first_columns = link_columns[
            concatenate_ranges(sources.offsets[grid.row_items], grid.row_widths)
        ]
        first_rows = compute_offsets(term_counts[batch.targets])[grid.cell_items]
        self.head_cells, self.dependent_cells = (
            batch.term_grid.row_starts[first_rows + term_indices[grid.cell_targets]]
            + first_columns
            + term_indices[grid.cell_sources]
            for term_indices in (np.array(heads), np.array(dependents))
        )
