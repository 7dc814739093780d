"""Evidence for predictions. It is stored in columns, and converted to objects on demand."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from denograph.graph.query import measures
from denograph.graph.query.results import CountedPhrase
from denograph.reducers.phrase import Phrase
from denograph.reducers.reduction import Reduction
from denograph.similarity.batch import ComparisonBatch, SourcesAndTarget
from denograph.similarity.extractor import parse_items
from denograph.similarity.items import ComparisonItem
from denograph.similarity.term_graph import Slot, TermGraph
from denograph.words.thesaurus import ThesaurusWord, compute_relation

MAX_PHRASE_PAIRS = 8
# The names of the first four fields of `WordRelation`.
_RELATION_NAMES = ("synonym", "hypernym", "hyponym", "antonym")
_MIN_RELATION_SCORE = 0.5
# Replaces NaN. It is below the range of nPMI.
_UNDEFINED_NPMI = -2


@dataclass(frozen=True)
class AlignedPhrases:
    """A phrase of the second sentence, and the first sentence's phrase of highest nPMI with it.

    Attributes:
        a: The phrase of the premise or first sentence, with its image count.
        b: The phrase of the hypothesis or second sentence, with its image count.
        shared: The number of images that both phrases describe.
        npmi: The nPMI of their denotations, from -1 to 1.
    """

    a: CountedPhrase
    b: CountedPhrase
    shared: int
    npmi: float


@dataclass(frozen=True)
class AlignedWords:
    """Two different words that WordNet relates.

    Attributes:
        a: The word of the premise or first sentence.
        b: The word of the hypothesis or second sentence.
        relation: What `b` is to `a`: "synonym", "hypernym", "hyponym" or "antonym".
    """

    a: str
    b: str
    relation: str


@dataclass(frozen=True)
class Evidence:
    """The evidence for an entailment or similarity prediction.

    Attributes:
        pairs: Up to 8 aligned phrases, sorted by descending size and then nPMI.
        words: The words that only the second sentence has, and that WordNet relates to a word of
            the first.
        known: The fraction of the sentences' short phrases that describe two or more images.
        unknown: The words that no caption of the graph entails.
        premise: The index of the premise that proves or refutes the hypothesis, if any.
        chain: The reductions of that proof.
        denied: In a contradiction, the phrase that one sentence entails and the other negates.
        objection: Why the rules block an entailment, if they do.
    """

    pairs: list[AlignedPhrases]
    words: list[AlignedWords]
    known: float
    unknown: list[str]
    premise: int | None = None
    chain: list[Reduction] = field(default_factory=list)
    denied: Phrase | None = None
    objection: str | None = None


def _collect_content_words(sentences: Sequence[TermGraph]) -> list[ThesaurusWord]:
    terms = (term for sentence in sentences for term in sentence.terms)
    return [term.word for term in terms if term.slot != Slot.PREPOSITION]


def _align_word(sources: list[ThesaurusWord], target: ThesaurusWord) -> AlignedWords | None:
    """Find the source word most strongly related to `target`, unless one is identical to it."""
    if not sources or any(source.text == target.text for source in sources):
        return None
    score, relation, text = max(
        (score, relation, source.text)
        for source in sources
        for score, relation in zip(compute_relation(source, target), _RELATION_NAMES, strict=False)
    )
    return AlignedWords(text, target.text, relation) if score >= _MIN_RELATION_SCORE else None


class BatchEvidence:
    """What the predictions of a batch retain: the best source phrase for each target phrase.

    Term graphs would take 30 times the memory, so an item is parsed again for its evidence.
    """

    def __init__(self, batch: ComparisonBatch, items: Sequence[ComparisonItem]) -> None:
        self._items, self.reader = items, batch.statistics.graph.phrase_index.reader
        phrases, grid = batch.phrases, batch.phrases.grid
        npmi = measures.compute_npmi(*phrases.cooccurrences, batch.statistics.image_count)
        npmi = np.nan_to_num(npmi, nan=_UNDEFINED_NPMI)
        is_best = (npmi == grid.max_per_row(npmi)[grid.cell_rows]) & (npmi > _UNDEFINED_NPMI)
        # Keep the first best cell of each row, and skip the batch's reversed comparisons.
        cell_items = grid.cell_items
        cells = np.flatnonzero(is_best & (cell_items < len(items)))
        cells = cells[np.unique(grid.cell_rows[cells], return_index=True)[1]]
        self._pair_offsets = np.searchsorted(cell_items[cells], np.arange(len(items) + 1))
        elements = np.array([grid.cell_sources[cells], grid.cell_targets[cells]])
        self._pair_keys = np.array(phrases.keys, object)[phrases.key_indices[elements]].T
        counts = [column[cells] for column in phrases.cooccurrences]
        self._pair_counts = np.array(counts, np.int32).T
        self._pair_npmi, self._target_sizes = npmi[cells], phrases.sizes[grid.cell_targets[cells]]

        fractions, sources = phrases.attested_fractions, batch.sources
        source_sums = np.add.reduceat(fractions[sources.values], sources.offsets[:-1])
        self._attested_fractions = (source_sums + fractions[batch.targets]) / (sources.sizes + 1)
        unknown_indices = np.flatnonzero(batch.word_numbers < 0)
        self._unknown_labels = {batch.words[index].label for index in unknown_indices}

    def parse_item(self, item_index: int) -> SourcesAndTarget:
        return parse_items(self.reader, [self._items[item_index]])[0]

    def _build_phrase_pair(self, pair_index: int) -> AlignedPhrases:
        *image_counts, shared = self._pair_counts[pair_index].tolist()
        phrases = map(Phrase.from_key, self._pair_keys[pair_index])
        source, target = map(CountedPhrase, phrases, image_counts, strict=True)
        return AlignedPhrases(source, target, shared, float(self._pair_npmi[pair_index]))

    def build_evidence(self, item_index: int, comparison: SourcesAndTarget) -> Evidence:
        """Return an item's evidence, without a proof. `comparison` is from `parse_item`."""
        sources, target = comparison
        indices = np.arange(*self._pair_offsets[item_index : item_index + 2])
        indices = indices[np.lexsort([-self._pair_npmi[indices], -self._target_sizes[indices]])]
        phrase_pairs = [
            pair
            for pair in map(self._build_phrase_pair, indices.tolist())
            if pair.b.phrase.is_node and pair.a.phrase.is_node
        ]
        source_words = _collect_content_words(sources)
        target_words = _collect_content_words([target])
        word_pairs = (_align_word(source_words, word) for word in dict.fromkeys(target_words))
        unknown_words = (
            word.text for word in source_words + target_words if word.label in self._unknown_labels
        )
        return Evidence(
            pairs=phrase_pairs[:MAX_PHRASE_PAIRS],
            words=[pair for pair in word_pairs if pair],
            known=float(self._attested_fractions[item_index]),
            unknown=list(dict.fromkeys(unknown_words)),
        )
