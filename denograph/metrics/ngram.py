"""Tokenization, and the n-gram overlap metrics ROUGE and CIDEr-D."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from math import exp, hypot, log
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from denograph.reducers.text import normalize_text

Tokens = tuple[str, ...]
NgramCounts = Counter[Tokens]
NGRAM_ORDERS = (1, 2, 3, 4)
# The standard deviation of CIDEr-D's Gaussian length penalty, in tokens.
LENGTH_PENALTY_SIGMA = 6
_TOKEN_PATTERN = re.compile(
    r"\bcan(?=not\b)|\w+(?=n't\b)|n't\b|(?<=[\w ])'(?:s|re|ve|d|ll|m)\b|\d+(?:[.,:]\d+)+"
    r"|(?:[a-z]\.){2,}|\w+(?:[-/]\w+|'(?!(?:s|re|ve|d|ll|m|t)\b)\w+)*|[$%&#@+=*/<>]"
)


def tokenize_text(text: str) -> Tokens:
    """Tokenize as the COCO caption scorer does.

    >>> tokenize_text("The dog's well-fed, isn't it? It costs $3.50.")
    ('the', 'dog', "'s", 'well-fed', 'is', "n't", 'it', 'it', 'costs', '$', '3.50')

    Args:
        text: Any text.

    Returns:
        Penn Treebank tokens in lower case, without punctuation.
    """
    return tuple(_TOKEN_PATTERN.findall(normalize_text(text).replace("\u2019", "'")))


def count_ngrams(tokens: Tokens, order: int) -> NgramCounts:
    """Count the n-grams of one order.

    Args:
        tokens: A tokenized text.
        order: The number of tokens in an n-gram.

    Returns:
        The frequency of each n-gram. It is empty if the text is shorter than `order`.
    """
    return Counter(tokens[start : start + order] for start in range(len(tokens) - order + 1))


def compute_f_score(precision: float, recall: float, beta: float = 1) -> float:
    product = precision * recall
    return (1 + beta**2) * product / (recall + beta**2 * precision) if product else 0.0


def compute_rouge_n(tokens: Tokens, references: Sequence[Tokens], order: int) -> float:
    """Return the highest n-gram F1 with any reference."""
    counts, best_score = count_ngrams(tokens, order), 0.0
    for reference in references:
        reference_counts = count_ngrams(reference, order)
        if overlap := (counts & reference_counts).total():
            precision, recall = overlap / counts.total(), overlap / reference_counts.total()
            best_score = max(best_score, compute_f_score(precision, recall))
    return best_score


def compute_rouge_l(tokens: Tokens, references: Sequence[Tokens]) -> float:
    """Return COCO's ROUGE-L, which maximizes precision and recall over references separately."""
    lcs_lengths = [LCSseq.similarity(tokens, reference) for reference in references]
    precision = max(lcs_lengths) / max(len(tokens), 1)
    recall = max(
        lcs_length / max(len(reference), 1)
        for lcs_length, reference in zip(lcs_lengths, references, strict=True)
    )
    return compute_f_score(precision, recall, beta=1.2)


class DocumentFrequencies(NamedTuple):
    """The n-gram document frequencies of CIDEr. A document is the set of one item's references.

    Attributes:
        counts: For each n-gram, the number of items that have it in a reference.
        item_count: The number of items.
    """

    counts: NgramCounts
    item_count: int

    @staticmethod
    def from_references(references: Iterable[Sequence[Tokens]]) -> DocumentFrequencies:
        """Count the n-grams of `NGRAM_ORDERS` in a corpus.

        Args:
            references: The tokenized references of each item.

        Returns:
            The corpus's document frequencies.
        """
        counts, item_count = NgramCounts(), 0
        for item_references in references:
            counts.update(
                {
                    ngram
                    for reference in item_references
                    for order in NGRAM_ORDERS
                    for ngram in count_ngrams(reference, order)
                }
            )
            item_count += 1
        return DocumentFrequencies(counts, item_count)

    def compute_idf(self, ngram: Tokens) -> float:
        """Return an n-gram's inverse document frequency.

        Args:
            ngram: The n-gram. An unseen one is treated as occurring in one item.

        Returns:
            The natural logarithm of `item_count` over the n-gram's count.
        """
        return log(self.item_count / (self.counts.get(ngram) or 1))

    def compute_tfidf(self, tokens: Tokens, order: int) -> dict[Tokens, float]:
        """Return a text's sparse TF-IDF vector.

        Args:
            tokens: A tokenized text.
            order: The number of tokens in an n-gram.

        Returns:
            Each n-gram's count times its IDF, without normalization.
        """
        counts = count_ngrams(tokens, order)
        return {ngram: count * self.compute_idf(ngram) for ngram, count in counts.items()}


def compute_cider_d(
    tokens: Tokens, references: Sequence[Tokens], frequencies: DocumentFrequencies
) -> float:
    """Compute CIDEr-D (Vedantam et al., 2015) for one hypothesis.

    Args:
        tokens: The tokenized hypothesis.
        references: At least one tokenized reference.
        frequencies: The source of IDF weights.

    Returns:
        A score from 0 to 10.
    """
    total = 0.0
    for order in NGRAM_ORDERS:
        vector = frequencies.compute_tfidf(tokens, order)
        for reference in references:
            reference_vector = frequencies.compute_tfidf(reference, order)
            clipped_product = sum(
                min(vector[ngram], reference_vector[ngram]) * reference_vector[ngram]
                for ngram in vector.keys() & reference_vector.keys()
            )
            if clipped_product:
                length_difference = len(tokens) - len(reference)
                penalty = exp(-(length_difference**2) / (2 * LENGTH_PENALTY_SIGMA**2))
                norm_product = hypot(*vector.values()) * hypot(*reference_vector.values())
                total += penalty * clipped_product / norm_product
    return 10 * total / (len(NGRAM_ORDERS) * len(references))
