"""Lemmas and inflections of untagged words, and matching of concepts in any inflected form."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

from rapidfuzz import fuzz, process

from denograph.errors import InputError
from denograph.reducers import labels as lb
from denograph.reducers.morphology import get_morphology
from denograph.reducers.reading import Reading, Unit
from denograph.reducers.resources import DATA_DIRECTORY, read_rows, split_items
from denograph.reducers.text import normalize_text

_WORD_PATTERN = re.compile(r"[^\W_]+")


def split_words(text: str) -> list[str]:
    """Return the text's runs of letters and digits, in lower case."""
    return _WORD_PATTERN.findall(normalize_text(text))


@lru_cache(100_000)
def get_lemmas(word: str) -> frozenset[str]:
    """Find every noun and verb that a word may be a form of.

    >>> sorted(get_lemmas("leaves"))
    ['leaf', 'leave', 'leaves']

    Args:
        word: One word in lower case.

    Returns:
        The possible lemmas, and `word` itself.
    """
    morphology = get_morphology()
    return frozenset(
        [word, morphology.lemmatize(word, "VBG"), morphology.lemmatize(word, "NNS")]
    ).union(morphology.find_stems(word, "n"), morphology.find_stems(word, "v"))


@lru_cache(20_000)
def get_base_form(word: str) -> str:
    """Choose one lemma for an untagged word.

    >>> list(map(get_base_form, ["dogs", "glasses", "dive", "has", "children"]))
    ['dog', 'glasses', 'dive', 'have', 'child']

    Args:
        word: One word in lower case.

    Returns:
        The word if it is a lemma and does not look plural, else its lemma as a noun, else as a
        verb, else the word.
    """
    morphology = get_morphology()
    if morphology.word_classes.get(word) and not word.endswith(("s", "men")):
        return word
    singular, verbs = morphology.lemmatize(word, "NNS"), morphology.find_stems(word, "v")
    is_noun = morphology.has_word_class(singular, "n") and (singular == word or len(singular) > 2)
    return singular if is_noun else (verbs or [word])[0]


def is_plural(reading: Reading, unit: Unit) -> bool:
    """Decide a noun's number from the text, as its label may be a synonym: "kids" is `child`.

    Args:
        reading: The reading that has the unit.
        unit: Any unit of it.

    Returns:
        Whether the unit is a factual noun that is written in the plural.
    """
    last_word = "".join(split_words(reading.text[unit.start : unit.end])[-1:])
    is_inflected = (
        last_word == "people" or get_morphology().lemmatize(last_word, "NNS") != last_word
    )
    return lb.has_factual_class(unit.labels[0], lb.NOUN) and is_inflected


def lemmatize_verb(verb: str) -> str:
    """Normalize a verb as data sets write it.

    >>> lemmatize_verb("Hanging_out"), lemmatize_verb("run.02"), lemmatize_verb("sing")
    ('hang out', 'run', 'sing')

    Args:
        verb: A verb in any form and case, optionally with a particle or a PropBank sense number.

    Returns:
        Its lemma and any particle, or "" if it is blank.
    """
    head, *particles = verb.lower().rstrip("0123456789.-").replace("_", " ").split() or [""]
    is_lemma = not head or get_morphology().has_word_class(head, "v")
    return " ".join([head if is_lemma else get_morphology().lemmatize(head, "VBG"), *particles])


def get_present_participle(verb: str) -> str:
    """Inflect a verb with -ing.

    >>> list(map(get_present_participle, ["sit", "hang out", "ride", "lie", "ski", "open"]))
    ['sitting', 'hanging out', 'riding', 'lying', 'skiing', 'opening']

    Args:
        verb: A lemma, optionally with a particle.

    Returns:
        The participle, and any particle.
    """
    head, *particles = verb.split()
    irregular_forms = [
        form for form in _load_forms_by_lemma().get(head, ()) if form.endswith("ing")
    ]
    stem = head if head.endswith(("ee", "oe", "ye")) else head.removesuffix("e")
    return " ".join([min(irregular_forms, key=len, default=stem + "ing"), *particles])


def resolve_verb(query: str, verbs: Collection[str], error_prefix: str) -> str:
    """Find the verb of a vocabulary that a user's word is a form of.

    >>> resolve_verb("Jumps", ["jumping"], "no verb"), resolve_verb("sat", ["sit"], "no verb")
    ('jumping', 'sit')

    Args:
        query: A verb in any form and case.
        verbs: The vocabulary, in any form.
        error_prefix: The start of the error message, such as "unknown verb".

    Returns:
        One of `verbs`.

    Raises:
        InputError: No verb matches. The message lists the three most similar spellings.
    """
    if query in verbs:
        return query
    verbs_by_lemma = {lemmatize_verb(verb): verb for verb in verbs}
    head, *particles = lemmatize_verb(query).split() or [""]
    for head_lemma in head, *sorted(get_lemmas(head)):
        if (lemma := " ".join([head_lemma, *particles])) in verbs_by_lemma:
            return verbs_by_lemma[lemma]
    matches = process.extract(query.lower(), list(verbs), scorer=fuzz.ratio, limit=3)
    suggestions = ", ".join(verb for verb, _, _ in matches) or "none"
    raise InputError(f"{error_prefix} {query!r:.60}; the nearest: {suggestions}")


@cache
def _load_forms_by_lemma() -> dict[str, list[str]]:
    """Return the irregular forms of each lemma."""
    forms: dict[str, list[str]] = {}
    for _, form, lemmas in read_rows(DATA_DIRECTORY / "irregular.tsv.gz"):
        for lemma in split_items(lemmas):
            forms.setdefault(lemma, []).append(form)
    return forms


@lru_cache(20_000)
def list_inflections(lemma: str) -> list[str]:
    """Generate the forms of a lemma, as a noun and as a verb.

    >>> list_inflections("ride")
    ['ridden', 'ride', 'rided', 'rides', 'riding', 'rode']

    Args:
        lemma: One non-empty word in lower case.

    Returns:
        The sorted forms that `get_lemmas` maps back to `lemma`, which can include a regular form
        of an irregular word. The list is cached, and must not be modified.
    """
    stem = lemma[:-1]
    candidates = [lemma, lemma + ("es" if lemma.endswith(("s", "x", "z", "ch", "sh")) else "s")]
    if lemma[-1] == "y":
        candidates += [stem + "ies", stem + "ied"]
    elif lemma[-1] == "o":
        candidates.append(lemma + "es")
    candidates += [lemma.removesuffix("man") + "men", *_load_forms_by_lemma().get(lemma, ())]
    if get_morphology().has_word_class(lemma, "v"):
        base = lemma.removesuffix("e")
        candidates += [base + "ed", (lemma if lemma.endswith(("ee", "ye", "oe")) else base) + "ing"]
    return sorted({form for form in candidates if lemma in get_lemmas(form) and form.isalnum()})


def locate_concepts(text: str, concepts: list[str]) -> list[int]:
    """Find the first occurrence of each concept in a text, in any inflected form.

    >>> locate_concepts("Two men ate ice creams.", ["man", "eat", "ice cream", "cream ice"])
    [1, 2, 3, -1]

    Args:
        text: The text to search.
        concepts: Words, or sequences of words that must be adjacent and in order.

    Returns:
        For each concept, the index of its first word in `split_words(text)`, or -1.
    """
    text_lemmas = [get_lemmas(word) for word in split_words(text)]

    def locate_words(words: list[str]) -> int:
        accepted_forms = [{word, get_base_form(word)} for word in words]
        for start in range(len(text_lemmas) - len(words) + 1):
            if not any(map(set.isdisjoint, accepted_forms, text_lemmas[start:], strict=False)):
                return start
        return -1

    return [locate_words(split_words(concept)) for concept in concepts]


def detect_mentions(text: str, concepts: list[str]) -> list[bool]:
    """Return, for each concept, whether `locate_concepts` finds it in `text`."""
    return [index >= 0 for index in locate_concepts(text, concepts)]


def split_concepts(text: str) -> list[str]:
    """Parse a list of concepts.

    >>> split_concepts("cow_N#lasso_V"), split_concepts("ice cream, eat"), split_concepts("a b")
    (['cow', 'lasso'], ['ice cream', 'eat'], ['a', 'b'])

    Args:
        text: Concepts separated by commas, semicolons, `#`, `|` or tabs, or else by spaces.

    Returns:
        The concepts, without quotes and without CommonGen's `_N` and `_V` suffixes.
    """
    parts = [part.strip(' "') for part in re.split(r"[,;#|\t]", text.strip()) if part.strip(' "')]
    concepts = parts if len(parts) > 1 else "".join(parts).split()
    return [re.sub(r"_[NV]$", "", concept) for concept in concepts]
