"""Ranks the phrases whose frequency differs between two sets of images.

A `side` is 0 for set `a` and 1 for set `b`, and a `column` is a phrase in the `PhraseCountTable`.
"""

from collections.abc import Iterator

import numpy as np

from denograph.errors import InputError
from denograph.graph.arguments import validate_count, validate_kind, validate_min_images
from denograph.graph.audit import statistics
from denograph.graph.audit.phrase_counts import PhraseCountTable
from denograph.graph.audit.redundancy import (
    ContentWords,
    PhraseCluster,
    RankedPhrase,
    cluster_phrases,
)
from denograph.graph.audit.results import Comparison, ComparisonSide, Difference
from denograph.graph.audit.samples import prepare_samples
from denograph.graph.manifest import KIND_GROUPS
from denograph.graph.query.denotation import Denotation, ImageSet
from denograph.graph.query.related import get_default_min_images
from denograph.utils.arrays import Array
from denograph.utils.notebook import ResultList

_MAX_RESTATEMENTS = 5
_CANDIDATES_PER_ROW = 20
_CANDIDATES_PER_EXAMPLE = 8
_PREFERRED_EXAMPLE_LENGTH = 40  # characters


class _DifferenceRanker:
    """Tests every phrase of a count table, and builds the rows of a comparison."""

    def __init__(self, table: PhraseCountTable, fdr: float, kind: str | None) -> None:
        self._table = table
        self._kinds = kind and next(kinds for kinds in KIND_GROUPS if validate_kind(kind) in kinds)
        a, b = table.samples
        self._defining_words = ContentWords(a.phrase_index, a.defining_phrases + b.defining_phrases)
        self._scores = statistics.compute_log_likelihood_ratios(table.counts, table.sample_sizes)
        self._log_odds = statistics.compute_log_odds_ratios(table.counts, table.sample_sizes)
        self._q_values = statistics.compute_q_values(self._scores)
        self.is_significant = self._q_values <= fdr

    def _select_top_columns(self, side: int, count: int) -> Array:
        """Return the `count` top significant phrases that are more frequent on `side`, and ties."""
        columns = np.flatnonzero(self.is_significant & ((self._log_odds < 0) == side))
        scores = self._scores[columns]
        return np.asarray(columns[scores >= np.sort(scores)[-count:].min(initial=np.inf)])

    def _rank_phrases(self, side: int, columns: Array) -> Iterator[RankedPhrase]:
        """Sort phrases by score and then specificity, omitting those that define a side."""
        phrase_index = self._table.samples[side].phrase_index
        rows = zip(columns.tolist(), self._table.resolve_columns(side, columns), strict=True)
        candidates = [
            RankedPhrase(column, resolved, ContentWords(phrase_index, [resolved.phrase]))
            for column, resolved in rows
            if not self._kinds or resolved.phrase.kind in self._kinds
        ]
        candidates.sort(
            key=lambda candidate: (
                self._scores[candidate.column],
                candidate.content_words.specificity,
                candidate.resolved.phrase.key,
            ),
            reverse=True,
        )
        return (
            candidate
            for candidate in candidates
            if not candidate.content_words.shares_word_or_hypernym(self._defining_words)
        )

    def find_top_clusters(self, side: int, k: int) -> list[PhraseCluster]:
        """Cluster ever more of the top phrases of `side`, until there are `k` clusters or all."""
        sample, total_images = self._table.samples[side], int(self._table.sample_sizes.sum())
        candidate_count = _CANDIDATES_PER_ROW * (k + 1)
        while True:
            columns = self._select_top_columns(side, candidate_count)
            clusters = cluster_phrases(sample, self._rank_phrases(side, columns), k, total_images)
            if len(clusters) == k or len(columns) < candidate_count:
                return clusters
            candidate_count *= 4

    def build_difference(self, side: int, cluster: PhraseCluster, example_count: int) -> Difference:
        sample, (column, resolved, _) = self._table.samples[side], cluster.representative
        denotation = Denotation(sample.phrase_index, resolved, sample.find_image_numbers(resolved))
        examples = sorted(
            denotation.evidence(limit=_CANDIDATES_PER_EXAMPLE * example_count),
            key=lambda evidence: abs(len(evidence.caption) - _PREFERRED_EXAMPLE_LENGTH),
        )
        restatements = [
            other for other in cluster.restatements if other.text != resolved.phrase.text
        ]
        return Difference(
            resolved.phrase,
            side="b" if side else "a",
            count_a=int(self._table.counts[0, column]),
            count_b=int(self._table.counts[1, column]),
            log_odds=float(self._log_odds[column]),
            score=float(self._scores[column]),
            q=float(self._q_values[column]),
            restatements=restatements[:_MAX_RESTATEMENTS],
            examples=examples[:example_count],
        )


def compare_image_sets(
    set_a: ImageSet,
    set_b: ImageSet,
    k: int,
    kind: str | None,
    min_images: int | None,
    fdr: float,
    example_count: int,
) -> Comparison:
    """Compare two sets of images, as `denograph.compare` describes."""
    validate_count("k", k)
    validate_count("examples", example_count)
    validate_min_images(min_images)
    if not 0 < fdr <= 1:
        raise InputError(f"`fdr` must be greater than 0 and at most 1, not {fdr}")
    a, b, excluded_count = prepare_samples(set_a, set_b)
    size_a, size_b = len(a.image_numbers), len(b.image_numbers)
    table = PhraseCountTable(a, b, min_images or get_default_min_images(size_a + size_b))
    ranker = _DifferenceRanker(table, fdr, kind)
    rows = [
        ranker.build_difference(side, cluster, example_count)
        for side in range(2)
        for cluster in ranker.find_top_clusters(side, k)
    ]
    return Comparison(
        a=ComparisonSide(a.name, size_a),
        b=ComparisonSide(b.name, size_b),
        shared=excluded_count,
        captions_per_image=a.caption_limit,
        tested=len(ranker.is_significant),
        significant=int(ranker.is_significant.sum()),
        fdr=fdr,
        rows=ResultList(sorted(rows, key=lambda row: -row.score)),
    )
