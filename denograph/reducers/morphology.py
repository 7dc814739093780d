"""Lemmatization and spelling correction.

Both use fixed word tables, so that no caption affects how another is read. Word classes here are
WordNet's: "n" for noun, "v" for verb, "a" for adjective and "r" for adverb.
"""

import re
from functools import cache, lru_cache

from denograph.reducers.resources import DATA_DIRECTORY, get_word_list, read_rows, split_items
from denograph.reducers.text import WORD_CACHE_SIZE

# By word class: each inflectional suffix, and what replaces it in the stem.
_SUFFIX_RULES = {
    "n": [("s", ""), ("es", ""), ("ies", "y"), ("ves", "f"), ("men", "man")],
    "v": [("s", ""), ("es", ""), ("ies", "y"), ("ied", "y")]
    + [(suffix, replacement) for suffix in ("ing", "ed") for replacement in ("e", "")],
}
# The suffix is "es" only after these letters: "stares" is not `star`, nor "tubes" `tub`.
_ES_SUFFIX_PATTERN = re.compile(r"(?:[sxzoi]|[cs]h)es$")
_PLURAL_ONLY_NOUNS = get_word_list("plural_only")
# A spelling correction must occur this often in the training captions,
MIN_CORRECTION_COUNT = 10
# and this many times as often as the second-best candidate.
MIN_CORRECTION_RATIO = 5


@cache
def _load_irregular_forms() -> dict[tuple[str, str], list[str]]:
    """Return the lemmas of each irregular form, by its word class and its spelling."""
    rows = read_rows(DATA_DIRECTORY / "irregular.tsv.gz")
    return {(word_class, form): split_items(lemmas) for word_class, form, lemmas in rows}


def may_be_inflected(word: str) -> bool:
    """Return whether `word` has an inflectional suffix or is irregular.

    Unlike `Morphology`, this does not load the word table.
    """
    irregular_forms = _load_irregular_forms()
    has_suffix = word.endswith(("s", "ing", "ed", "men"))
    return has_suffix or ("n", word) in irregular_forms or ("v", word) in irregular_forms


class Morphology:
    """The English word table, for lower-case words. `get_morphology` returns a cached one.

    Attributes:
        word_classes: For each dictionary word, the letters of the classes in which it is a lemma.
            They are "" for a word that is only an inflected form.
        correct_spelling: Returns the correction of a misspelled word, and any other word
            unchanged. It is cached.
    """

    def __init__(self) -> None:
        rows = read_rows(DATA_DIRECTORY / "words.tsv.gz")
        self.word_classes = {word: word_classes for word, word_classes, _ in rows}
        self._counts = {word: int(count) for word, _, count in rows if count != "0"}
        self._common_words_by_initial: dict[str, list[str]] = {}
        for word, count in self._counts.items():
            if count >= MIN_CORRECTION_COUNT:
                self._common_words_by_initial.setdefault(word[0], []).append(word)
        self._irregular_forms = _load_irregular_forms()
        self.correct_spelling = lru_cache(WORD_CACHE_SIZE)(self._find_correction)

    def list_common_words(self, prefix: str) -> list[str]:
        """Return the word forms that start with `prefix` and are frequent in captions."""
        words = self._common_words_by_initial.get(prefix[:1], ())
        return [word for word in words if word.startswith(prefix)]

    def has_word_class(self, word: str, word_class: str) -> bool:
        """Return whether `word` is a lemma in `word_class`: "n", "v", "a" or "r"."""
        return word_class in self.word_classes.get(word, "")

    def find_stems(self, word: str, word_class: str) -> list[str]:
        """Find the lemmas that a word may be an inflection of.

        Args:
            word: A word form.
            word_class: "n" or "v".

        Returns:
            Dictionary lemmas of that class, the most likely first.
        """
        stems = self._irregular_forms.get((word_class, word)) or _strip_suffixes(word, word_class)
        if word.endswith("es") and word[:-1] in self._counts and word[:-1] not in stems:
            stems = [*stems, word[:-1]]  # WordNet lists "syringes" only as the plural of `syrinx`
        if word_class == "v" and word.endswith(("ing", "ed")):
            base = word.removesuffix("ing").removesuffix("ed")
            if base[-1:] == base[-2:-1]:  # a doubled consonant
                stems = [*stems, base[:-1]]
            if _implies_silent_e(base) and base + "e" in stems:
                if self.has_word_class(base + "e", "v"):
                    return [base + "e"]
        lemmas = [stem for stem in stems if self.has_word_class(stem, word_class)]
        return sorted(lemmas, key=lambda stem: self._rank_stem(stem, word_class), reverse=True)

    def _rank_stem(self, stem: str, word_class: str) -> tuple[int, int]:
        """Return a sort key for the stem's frequency in `word_class`.

        The counts are of word forms in any class, so "sky" would outrank "ski" as a verb, and "us"
        would outrank "use" as a noun.
        """
        count = self._counts.get(stem, 0)
        if word_class == "n":
            return len(stem) > 2, count
        return self._counts.get(stem.removesuffix("e") + "ing", 0), count

    def get_inflection_bases(self, word: str) -> list[tuple[str, str]]:
        """Find the most likely noun and verb that an untagged word inflects.

        >>> list(map(get_morphology().get_inflection_bases, ["playing", "glasses", "seed"]))
        [[('play', 'v')], [('glass', 'n'), ('glass', 'v')], []]

        Args:
            word: A word form.

        Returns:
            Each lemma other than `word`, with its word class, "n" or "v".
        """
        # "Seed" and "swing" are verbs themselves, and only resemble forms of `see` and `swe`.
        is_base_verb = word.endswith(("ed", "ing")) and self.has_word_class(word, "v")
        return [
            (stem, word_class)
            for word_class in ("n" if is_base_verb else "nv")
            for stem in self.find_stems(word, word_class)[:1]
            if stem != word
        ]

    def lemmatize(self, word: str, tag: str) -> str:
        """Find the lemma of a tagged word.

        >>> get_morphology().lemmatize("staring", "VBG")
        'stare'

        Args:
            word: A word form.
            tag: Its Penn Treebank tag.

        Returns:
            The lemma. Plural-only nouns, such as "glasses", and words that are neither nouns nor
            verbs are unchanged.
        """
        if tag.startswith("VB"):
            if tag in ("VB", "VBP") and self.has_word_class(word, "v"):
                if word not in ("are", "am"):
                    return word
            if word in ("lay", "saw") and tag == "VBN":
                return word
            return (self.find_stems(word, "v") or [self._lemmatize_denominal_verb(word)])[0]
        if tag == "NN" and word == "short":
            return "shorts"
        if not tag.startswith("NN") or word in _PLURAL_ONLY_NOUNS or word.endswith("ss"):
            return word
        if not tag.endswith("S") and self._counts.get(word, 0) and self.has_word_class(word, "n"):
            return word if word != "men" else "man"
        if stems := self.find_stems(word, "n"):
            return stems[0]
        is_new_plural = tag.endswith("S") and word.endswith("s") and word not in self.word_classes
        return word[:-1] if is_new_plural and len(word) > 3 else word

    def _lemmatize_denominal_verb(self, verb: str) -> str:
        """Lemmatize a verb whose stem WordNet has in another class only: "wakeboarding"."""
        stems = _strip_suffixes(verb, "v")
        lemmas = [stem for stem in stems if len(stem) > 2 and stem in self.word_classes]
        return max(lemmas, key=lambda stem: self._counts.get(stem, 0), default=verb)

    def _find_correction(self, word: str) -> str:
        """Return the clearly most frequent word at edit distance 1 from an unknown `word`."""
        if len(word) < 4 or word in self.word_classes:
            return word
        if self.find_stems(word, "n") or self.find_stems(word, "v"):
            return word
        from rapidfuzz import process  # slow to import, and only unknown words need it
        from rapidfuzz.distance import OSA

        choices = self._common_words_by_initial.get(word[0], [])
        participle = word.removesuffix("s").removesuffix("er") + "ing"
        # An agent noun is probably intended: "paver" must not become "paper".
        if word.endswith(("er", "ers")) and self.find_stems(participle, "v"):
            choices = [choice for choice in choices if len(choice) > len(word)]
        matches = process.extract(word, choices, scorer=OSA.distance, score_cutoff=1, limit=None)
        counts = sorted((self._counts[match] for match, _, _ in matches), reverse=True)
        if not counts or counts[0] < MIN_CORRECTION_RATIO * sum(counts[1:2]):
            return word
        # Short words have so many neighbours that only a very frequent one is a safe correction.
        if len(word) < 6 and counts[0] < 30 * MIN_CORRECTION_COUNT:
            return word
        return max((match for match, _, _ in matches), key=self._counts.__getitem__)


def _strip_suffixes(word: str, word_class: str) -> list[str]:
    """Return the stems that would give `word` by a regular suffix, whether or not they exist."""
    return [
        word[: -len(suffix)] + replacement
        for suffix, replacement in _SUFFIX_RULES[word_class]
        if word.endswith(suffix) and len(word) > len(suffix)
        if suffix != "es" or _ES_SUFFIX_PATTERN.search(word)
    ]


def _implies_silent_e(stem: str) -> bool:
    """Return whether the stem of an -ing or -ed form has lost a final "e".

    `star` gives "starring", so "staring" comes from `stare`. "Bathing" comes from `bathe`.
    """
    is_vowel = [letter in "aeiou" for letter in stem[-3:]]
    return stem.endswith("th") or (is_vowel[-2:] == [True, False] and is_vowel[:-2] != [True])


@cache
def get_morphology() -> Morphology:
    """Return the process's shared `Morphology`, which is loaded on the first call."""
    return Morphology()
