"""A logits processor that steers beam search until every concept has appeared.

A beam's potential is the number of concept words that it contains, plus its last word's progress
toward another. Each token's score gains the change in potential that it causes, and the first step
subtracts the maximum potential. So a beam that covers every concept ends with the model's own
score.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import torch

from denograph.words.inflection import get_base_form, list_inflections

_EARLY_END_PENALTY = 1e4
_SPACE_MARKERS = ("\u2581", "\u0120")  # A space in SentencePiece and in byte-level BPE.
_TokenIds = tuple[int, ...]
# By a word's first tokens and a next token: each concept word that they lead to, and the progress.
_Trie = dict[_TokenIds, dict[int, list[tuple[str, float]]]]


class SubwordVocabulary:
    """The properties of a tokenizer's tokens that `CoverageConstraint` needs.

    Args:
        tokenizer: A Hugging Face tokenizer.
        size: The size of the model's output layer, which may differ from the tokenizer's.
        device: The model's torch device.

    Attributes:
        is_continuation: For each token id, whether it continues a word.
        continuation_mask: The same as a tensor.
        end_token_ids: The tokens that end a sentence.
        special_token_ids: Padding, start and similar tokens.
        get_tokenizations: Returns the token ids of each inflection and casing of a word. Cached.
    """

    def __init__(self, tokenizer: Any, vocabulary_size: int, device: Any) -> None:
        self._tokenizer = tokenizer
        tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
        # "<" is a placeholder for the ids that have no token.
        tokens = ([token or "<" for token in tokens] + ["<"] * vocabulary_size)[:vocabulary_size]
        self.is_continuation = [
            token[0].isalnum() and not token.startswith(_SPACE_MARKERS) for token in tokens
        ]
        self.continuation_mask = torch.tensor(self.is_continuation, device=device)
        punctuation_ids = [
            token_id
            for token_id, token in enumerate(tokens)
            if token.strip("".join(_SPACE_MARKERS)) in (".", "!", "?")
        ]
        self.end_token_ids = [tokenizer.eos_token_id, *punctuation_ids]
        self.special_token_ids = set(tokenizer.all_special_ids)
        self.get_tokenizations = lru_cache(10_000)(self._tokenize_word_forms)

    def _tokenize_word_forms(self, word: str) -> set[_TokenIds]:
        texts = [
            text
            for form in {word, *list_inflections(get_base_form(word))}
            for text in (f" {form}", f" {form.capitalize()}", form.capitalize())
        ]
        encodings = self._tokenizer(texts, add_special_tokens=False).input_ids
        return {tuple(ids) for ids in encodings if self._tokenizer.unk_token_id not in ids}


class _TokenGains(NamedTuple):
    """The change in a beam's potential for each possible next token.

    Attributes:
        continuation: For any other token that continues the current word.
        word_start: For any other token that starts a new word.
        by_token: For the tokens that lead to a concept word.
        is_covered: Whether all concept words have appeared if the current word ends here.
    """

    continuation: float
    word_start: float
    by_token: dict[int, float]
    is_covered: bool


class _ConceptTrie:
    """The tokenizations of one concept set's words. Words with an unknown token are left out."""

    def __init__(self, vocabulary: SubwordVocabulary, concepts: list[str]) -> None:
        self._is_continuation = vocabulary.is_continuation
        words = {word for concept in concepts for word in concept.split()}
        self.words = {word for word in words if vocabulary.get_tokenizations(word)}
        self._trie: _Trie = {}
        for word in sorted(self.words):
            for token_ids in vocabulary.get_tokenizations(word):
                for index, token_id in enumerate(token_ids):
                    # Many words share a prefix, so the last token earns half of the gain.
                    is_last = index + 1 == len(token_ids)
                    progress = 1.0 if is_last else 0.5 * (index + 1) / len(token_ids)
                    children = self._trie.setdefault(token_ids[:index], {})
                    children.setdefault(token_id, []).append((word, progress))

    def _get_matches(self, prefix: _TokenIds) -> list[tuple[str, float]]:
        """Return each concept word that starts with `prefix`, and the progress toward it."""
        return self._trie.get(prefix[:-1], {}).get(prefix[-1], []) if prefix else []

    def _get_completed_words(self, prefix: _TokenIds) -> set[str]:
        return {word for word, progress in self._get_matches(prefix) if progress == 1}

    def _get_next_progress(self, prefix: _TokenIds, covered: set[str]) -> dict[int, float]:
        """Return, for each token that extends `prefix`, its progress toward an uncovered word."""
        return {
            token_id: max(
                (progress for word, progress in matches if word not in covered), default=0.0
            )
            for token_id, matches in self._trie.get(prefix, {}).items()
        }

    def compute_gains(self, token_ids: list[int]) -> _TokenGains:
        """Compute the gain of each token that may follow `token_ids`."""
        covered: set[str] = set()
        prefix: _TokenIds = ()  # The tokens of the current word.
        for token_id in token_ids:
            # A hyphen inside a concept does not end its word.
            if not self._is_continuation[token_id] and token_id not in self._trie.get(prefix, ()):
                covered |= self._get_completed_words(prefix)
                prefix = ()
            prefix = (*prefix, token_id)
        current_progress = max(
            (progress for word, progress in self._get_matches(prefix) if word not in covered),
            default=0.0,
        )
        covered_after_word = covered | self._get_completed_words(prefix)
        word_start_gain = len(covered_after_word) - len(covered) - current_progress
        is_first_token = not token_ids
        gain_by_token = {
            token_id: word_start_gain + progress
            for token_id, progress in self._get_next_progress((), covered_after_word).items()
            if is_first_token or not self._is_continuation[token_id]
        }
        if prefix:
            gain_by_token |= {
                token_id: progress - current_progress
                for token_id, progress in self._get_next_progress(prefix, covered).items()
            }
        is_covered = covered_after_word == self.words
        return _TokenGains(-current_progress, word_start_gain, gain_by_token, is_covered)


class CoverageConstraint:
    """A logits processor for Hugging Face's `generate`.

    Args:
        vocabulary: The model's tokens.
        concept_sets: One concept set for each input of the batch.
        bonus: The log-probability that one concept word is worth.
    """

    def __init__(
        self, vocabulary: SubwordVocabulary, concept_sets: Sequence[list[str]], bonus: float
    ) -> None:
        self._vocabulary = vocabulary
        self._bonus = bonus
        self._tries = [_ConceptTrie(vocabulary, concepts) for concepts in concept_sets]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        vocabulary = self._vocabulary
        special_ids = vocabulary.special_token_ids
        beam_width = len(input_ids) // len(self._tries)
        default_gains, overrides = [], []
        for row, token_ids in enumerate(input_ids.tolist()):
            text_ids = [token_id for token_id in token_ids if token_id not in special_ids]
            row_gains = self._tries[row // beam_width].compute_gains(text_ids)
            default_gains.append((row_gains.continuation, row_gains.word_start))
            forbidden_ids = () if row_gains.is_covered else vocabulary.end_token_ids
            gain_by_token = dict.fromkeys(forbidden_ids, -_EARLY_END_PENALTY) | row_gains.by_token
            overrides += [(row, token_id, gain) for token_id, gain in gain_by_token.items()]
        defaults = scores.new_tensor(default_gains)
        gains = torch.where(vocabulary.continuation_mask, defaults[:, :1], defaults[:, 1:])
        if overrides:
            rows, columns, values = zip(*overrides, strict=True)
            gains[list(rows), list(columns)] = scores.new_tensor(values)
        if input_ids.shape[1] == 1:
            max_potentials = scores.new_tensor([len(trie.words) for trie in self._tries])
            gains -= max_potentials.repeat_interleave(beam_width)[:, None]
        return scores + self._bonus * gains
