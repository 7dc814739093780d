"""Scores generated sentences against references, and optionally against a baseline system.

Each metric yields a row of sufficient statistics per item, and its value is a function of their
sum. The significance tests therefore resample rows, and never score a sentence twice.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from denograph.errors import InputError
from denograph.metrics.ngram import (
    NGRAM_ORDERS,
    DocumentFrequencies,
    Tokens,
    compute_cider_d,
    compute_rouge_l,
    compute_rouge_n,
    tokenize_text,
)
from denograph.metrics.semantic import compute_meteor, compute_tuple_f_score
from denograph.metrics.significance import bootstrap_difference, compute_p_value
from denograph.metrics.smatch_alignment import AmrParser, SmatchCounts, match_best_references
from denograph.models.loading import ModelName, require_torch, resolve_model_name
from denograph.reducers.reader import get_shared_reader
from denograph.reducers.text import MAX_CHARACTERS
from denograph.utils.arrays import Array
from denograph.utils.iterables import collect_items, iterate_items
from denograph.utils.notebook import HtmlRepr, ResultList
from denograph.words.inflection import detect_mentions, split_concepts

DEFAULT_METRICS = ("bleu", "rouge", "meteor", "cider", "tuples", "coverage")
METRICS = (*DEFAULT_METRICS, "smatch", "bertscore", "perplexity")
DEFAULT_BERT_MODEL = "FacebookAI/roberta-large"
DEFAULT_LANGUAGE_MODEL = "openai-community/gpt2"


@dataclass(frozen=True)
class Score(HtmlRepr):
    """A corpus-level score. The last three attributes are None unless a baseline was given.

    Attributes:
        name: The metric's name, such as "BLEU-4".
        value: The score. It is from 0 to 1, except for CIDEr-D (0 to 10) and perplexity.
        variant: The settings that identify this implementation of the metric.
        baseline: The baseline system's score.
        interval: The 95% paired bootstrap confidence interval of `value - baseline`.
        p: The two-sided p-value of that difference, by approximate randomization.
    """

    name: str
    value: float
    variant: str
    baseline: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None


class MetricStatistics(NamedTuple):
    """One metric's sufficient statistics for one system.

    Attributes:
        name: As in `Score`.
        variant: As in `Score`.
        rows: One row of statistics per item.
        reduce_sums: Maps the column sums of `rows` to the metric's value.
    """

    name: str
    variant: str
    rows: Array
    reduce_sums: Callable[[Array], float]

    def compute_value(self, rows: Array) -> float:
        """Return the metric's value for any rows of its statistics, such as a resample."""
        return float(self.reduce_sums(rows.sum(axis=0)))


def _build_mean_statistics(name: str, variant: str, values: Iterable[float]) -> MetricStatistics:
    """Return the statistics of a metric that is the mean of per-item `values`."""
    rows = np.array([(value, 1.0) for value in values])
    return MetricStatistics(name, variant, rows, lambda sums: sums[0] / sums[1])


def _compute_corpus_bleu(order: int, sums: Array) -> float:
    """`sums` has the hypothesis and reference lengths, four match counts and four n-gram counts."""
    from sacrebleu import BLEU  # slow to import

    hypothesis_length, reference_length, *counts = sums.tolist()
    matches, totals = counts[:order], counts[4 : 4 + order]
    bleu = BLEU.compute_bleu(
        matches, totals, hypothesis_length, reference_length, max_ngram_order=order
    )
    return float(bleu.score) / 100


def _compute_perplexity(sums: Array) -> float:
    surprisal, token_count = sums
    return float(np.exp(surprisal / token_count)) if token_count else np.nan


@dataclass
class MetricScorer:
    """Computes each metric's statistics against fixed references.

    The attributes are the validated arguments of `score`. Each public method takes one hypothesis
    per item, and yields the statistics of each score of one metric.
    """

    references: list[list[str]]
    concepts: list[list[str]] | None = None
    frequencies: DocumentFrequencies | None = None
    bert_model: str = DEFAULT_BERT_MODEL
    language_model: str = DEFAULT_LANGUAGE_MODEL
    amr_parser: AmrParser | None = None

    @cached_property
    def _reference_tokens(self) -> list[list[Tokens]]:
        return [list(map(tokenize_text, references)) for references in self.references]

    def _map_tokenized(
        self, metric: Callable[..., Any], hypotheses: list[str], *arguments: Any
    ) -> list[Any]:
        """Call `metric(tokens, reference_tokens, *arguments)` for each item."""
        return [
            metric(tokenize_text(hypothesis), references, *arguments)
            for hypothesis, references in zip(hypotheses, self._reference_tokens, strict=True)
        ]

    def score_bleu(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        from sacrebleu import BLEU  # slow to import

        bleu = BLEU(tokenize="none", effective_order=True)

        def count_matches(tokens: Tokens, references: list[Tokens]) -> list[int]:
            result = bleu.sentence_score(" ".join(tokens), list(map(" ".join, references)))
            return [result.sys_len, result.ref_len, *result.counts, *result.totals]

        rows = np.array(self._map_tokenized(count_matches, hypotheses))
        variant = "corpus, closest length, unsmoothed, as COCO's"
        for order in NGRAM_ORDERS:
            reduce_sums = partial(_compute_corpus_bleu, order)
            yield MetricStatistics(f"BLEU-{order}", variant, rows, reduce_sums)

    def score_rouge(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        variant = "F1 with the best reference, unstemmed"
        for order in 1, 2:
            values = self._map_tokenized(compute_rouge_n, hypotheses, order)
            yield _build_mean_statistics(f"ROUGE-{order}", variant, values)
        values = self._map_tokenized(compute_rouge_l, hypotheses)
        yield _build_mean_statistics("ROUGE-L", "COCO's, beta 1.2", values)

    def score_meteor(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        values = self._map_tokenized(compute_meteor, hypotheses)
        variant = "NLTK's, with our WordNet senses; not COCO's METEOR 1.5"
        yield _build_mean_statistics("METEOR", variant, values)

    def score_cider(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        frequencies = self.frequencies or DocumentFrequencies.from_references(
            self._reference_tokens
        )
        if frequencies.item_count < 2:
            raise InputError(
                f"CIDEr needs document frequencies from at least 2 items, not "
                f"{frequencies.item_count}; pass more items or `frequencies`, or omit CIDEr"
            )
        values = self._map_tokenized(compute_cider_d, hypotheses, frequencies)
        variant = f"COCO's, from 0 to 10, weights from {frequencies.item_count:,} items"
        yield _build_mean_statistics("CIDEr-D", variant, values)

    def score_tuples(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        all_texts = (text for texts in (hypotheses, *self.references) for text in texts)
        texts = sorted({text for text in all_texts if text.strip()})
        readings = dict(zip(texts, get_shared_reader(None).read_many(texts), strict=True))
        values = [
            compute_tuple_f_score(readings[hypothesis], [readings[text] for text in references])
            if hypothesis in readings
            else 0.0
            for hypothesis, references in zip(hypotheses, self.references, strict=True)
        ]
        variant = "from our readings; after SPICE, but not SPICE"
        yield _build_mean_statistics("denograph tuple F", variant, values)

    def score_smatch(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        source = "by the given parser" if self.amr_parser else "from our readings, not true AMR"
        rows = np.array(match_best_references(hypotheses, self.references, self.amr_parser))
        variant = f"over all triples, with the best reference; graphs {source}"
        yield MetricStatistics("Smatch", variant, rows, lambda sums: SmatchCounts(*sums).f)

    def score_coverage(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        if self.concepts is None:
            raise InputError("the coverage metric needs `concepts`")
        values = (
            float(np.mean(detect_mentions(hypothesis, concepts)))
            for hypothesis, concepts in zip(hypotheses, self.concepts, strict=True)
        )
        yield _build_mean_statistics("coverage", "share of the concepts, in any inflection", values)

    def score_bertscore(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        require_torch()
        from denograph.metrics.neural import compute_bertscores  # imports torch

        values = compute_bertscores(hypotheses, self.references, self.bert_model)
        variant = f"F1, {self.bert_model}, no IDF, not rescaled"
        yield _build_mean_statistics("BERTScore", variant, values)

    def score_perplexity(self, hypotheses: list[str]) -> Iterator[MetricStatistics]:
        require_torch()
        from denograph.metrics.neural import compute_surprisals  # imports torch

        rows = np.array(compute_surprisals(hypotheses, self.language_model))
        variant = f"{self.language_model}, over all tokens; lower is better"
        yield MetricStatistics("perplexity", variant, rows, _compute_perplexity)


_SCORER_METHODS = {
    "bleu": MetricScorer.score_bleu,
    "rouge": MetricScorer.score_rouge,
    "meteor": MetricScorer.score_meteor,
    "cider": MetricScorer.score_cider,
    "tuples": MetricScorer.score_tuples,
    "coverage": MetricScorer.score_coverage,
    "smatch": MetricScorer.score_smatch,
    "bertscore": MetricScorer.score_bertscore,
    "perplexity": MetricScorer.score_perplexity,
}


def _compare_systems(system: MetricStatistics, baseline: MetricStatistics) -> Score:
    compute_value = system.compute_value
    # The statistics already account for the references, so the gold argument is a placeholder.
    _, low, high = bootstrap_difference(
        lambda rows, _: compute_value(rows), system.rows, baseline.rows, system.rows
    )
    return Score(
        name=system.name,
        value=compute_value(system.rows),
        variant=system.variant,
        baseline=compute_value(baseline.rows),
        interval=(low, high),
        p=compute_p_value(compute_value, system.rows, baseline.rows),
    )


def _validate_texts(texts: Any, parameter: str) -> list[str]:
    values = collect_items(texts, parameter)
    for value in values:
        if not isinstance(value, str):
            raise InputError(f"{parameter} must contain only strings, not {value!r:.40}")
        if len(value) > MAX_CHARACTERS:
            raise InputError(
                f"a text in {parameter} has {len(value):,} characters; "
                f"the limit is {MAX_CHARACTERS:,}"
            )
    return values


def _validate_text_lists(text_lists: Iterable[Any], parameter: str) -> list[list[str]]:
    """Return the non-blank texts of each item. A single string is a list of one text."""
    if isinstance(text_lists, Mapping):
        raise InputError(f"`{parameter}` must have a list for each item, not a dictionary by id")
    valid_lists = []
    for item_number, texts in enumerate(iterate_items(text_lists, parameter), 1):
        valid_texts = _validate_texts(
            [texts] if isinstance(texts, str) else texts, f"item {item_number}'s {parameter}"
        )
        valid_lists.append([text for text in valid_texts if text.strip()])
        if not valid_lists[-1]:
            raise InputError(f"item {item_number} has no {parameter}")
    return valid_lists


def _validate_concepts(concepts: Iterable[Iterable[str]]) -> list[list[str]]:
    """Return the concepts of each item. A single string is split into concepts."""
    concept_sets = (
        split_concepts(concept_set) if isinstance(concept_set, str) else concept_set
        for concept_set in iterate_items(concepts, "concepts")
    )
    return _validate_text_lists(concept_sets, "concepts")


def _resolve_metric_names(metrics: Iterable[str] | None, has_concepts: bool) -> list[str]:
    """Validate `metrics`, and expand "all" or an empty selection."""
    requested = [metrics] if isinstance(metrics, str) else () if metrics is None else metrics
    names = [name.lower() for name in iterate_items(requested, "metrics")]
    if unknown := set(names) - {*METRICS, "all"}:
        raise InputError(
            f"unknown metric {min(unknown)!r}; the metrics are {', '.join(METRICS)} and all"
        )
    if names and "all" not in names:
        return list(dict.fromkeys(names))
    candidates = METRICS if names else DEFAULT_METRICS
    return [name for name in candidates if has_concepts or name != "coverage"]


def document_frequencies(references: Iterable[Iterable[str]]) -> DocumentFrequencies:
    """Count the n-gram document frequencies of a corpus, for CIDEr's IDF weights.

    Args:
        references: The reference texts of each item.

    Returns:
        The value to pass to `score` as `frequencies`.

    Raises:
        InputError: `references` is a string or a dictionary, or an item has no valid text.
    """
    reference_lists = _validate_text_lists(references, "references")
    return DocumentFrequencies.from_references(
        list(map(tokenize_text, texts)) for texts in reference_lists
    )


def score(
    hypotheses: Iterable[str],
    references: Iterable[Iterable[str]],
    *,
    concepts: Iterable[Iterable[str]] | None = None,
    baseline: Iterable[str] | None = None,
    metrics: Iterable[str] | None = None,
    frequencies: DocumentFrequencies | None = None,
    bert_model: ModelName = DEFAULT_BERT_MODEL,
    language_model: ModelName = DEFAULT_LANGUAGE_MODEL,
    amr_parser: AmrParser | None = None,
) -> list[Score]:
    """Score a system's sentences against references.

    Args:
        hypotheses: One generated sentence per item. An empty one scores 0.
        references: At least one reference per item, in the same order.
        concepts: The concept set of each item, which the coverage metric needs.
        baseline: Another system's sentences. Each score then includes a significance test.
        metrics: Names from `METRICS`, or "all". By default, all but "smatch", "bertscore" and
            "perplexity". Unless it is named, "coverage" is included only with `concepts`.
        frequencies: CIDEr's document frequencies, from `document_frequencies`. By default, they
            are counted in `references`, which then needs at least two items.
        bert_model: The hub name or directory of the encoder for BERTScore.
        language_model: The hub name or directory of the causal language model for perplexity.
        amr_parser: For Smatch, a function from a list of sentences to their graphs in PENMAN
            notation. By default, graphs are derived from readings.

    Returns:
        The scores, in the order of `metrics`. "bleu" gives four scores, and "rouge" three.

    Raises:
        InputError: The arguments differ in length, a text or metric name is invalid, or a metric
            lacks its input.
        ModelError: A metric needs a model that cannot be loaded, or the `models` extra.
    """
    arguments = hypotheses, references, concepts, baseline
    if any(isinstance(argument, Mapping) for argument in arguments):
        raise InputError("expected lists in the same order, not dictionaries by id")
    texts = _validate_texts(hypotheses, "hypotheses")
    reference_lists = _validate_text_lists(references, "references")
    baseline_texts = None if baseline is None else _validate_texts(baseline, "baseline")
    concept_sets = None if concepts is None else _validate_concepts(concepts)
    if not texts:
        raise InputError("there are no hypotheses")
    columns: dict[str, list[Any] | None] = {
        "references": reference_lists,
        "baseline": baseline_texts,
        "concepts": concept_sets,
    }
    for parameter, column in columns.items():
        if column is not None and len(column) != len(texts):
            raise InputError(
                f"`{parameter}` has {len(column):,} items, but there are {len(texts):,} hypotheses"
            )
    model_names = resolve_model_name(bert_model), resolve_model_name(language_model)
    scorer = MetricScorer(reference_lists, concept_sets, frequencies, *model_names, amr_parser)
    scores: ResultList[Score] = ResultList()
    for name in _resolve_metric_names(metrics, has_concepts=concept_sets is not None):
        score_system = partial(_SCORER_METHODS[name], scorer)
        if baseline_texts is None:
            scores += [
                Score(
                    statistics.name, statistics.compute_value(statistics.rows), statistics.variant
                )
                for statistics in score_system(texts)
            ]
        else:
            systems = score_system(texts), score_system(baseline_texts)
            scores += map(_compare_systems, *systems, strict=True)
    return scores
