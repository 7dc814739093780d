"""Extracts the WordNet data that similarity uses: senses, parents, antonyms and derived forms."""

from collections import Counter
from collections.abc import Iterator

from nltk.corpus.reader.wordnet import Lemma, Synset

from denograph.reducers.morphology import get_morphology
from training.lexicon.wordnet import WordNet, list_noun_senses, select_visual_sense

# By part of speech, the number of senses that are kept for a word.
MAX_SENSES = {"n": 3, "v": 4, "a": 3, "r": 2}


def _list_top_senses(wordnet: WordNet, word: str, word_class: str) -> list[Synset]:
    """Return the most frequent senses. For a noun, the sense that photos show comes first."""
    if word_class != "n":
        lemmas = wordnet.lemmas(word.replace(" ", "_"), word_class)
        return [lemma.synset() for lemma in lemmas][: MAX_SENSES[word_class]]
    senses = list_noun_senses(wordnet, word)
    visual_sense = select_visual_sense(word, senses)
    return sorted(senses, key=lambda sense: sense != visual_sense)[: MAX_SENSES["n"]]


def _list_parents(sense: Synset) -> list[Synset]:
    """Return the hypernyms and entailments, or the head of a satellite adjective."""
    if sense.pos() == "s":
        return list(sense.similar_tos())
    return [*sense.hypernyms(), *sense.entailments()]


def _format_lemmas(lemmas: Iterator[Lemma]) -> str:
    return ", ".join(sorted({lemma.name().replace("_", " ") for lemma in lemmas}))


def generate_thesaurus_rows(
    wordnet: WordNet, word_counts: Counter[str]
) -> Iterator[tuple[object, ...]]:
    """Generate the rows of `thesaurus.tsv.gz`.

    Args:
        wordnet: WordNet 3.0.
        word_counts: The count of each word form in the training captions.

    Yields:
        A row for each word and part of speech, and then one for each sense. Senses are numbered
        in order of their first occurrence.
    """
    morphology, lemma_counts = get_morphology(), Counter(word_counts)
    for form, count in word_counts.items():
        stems = {*morphology.find_stems(form, "n")[:1], *morphology.find_stems(form, "v")[:1]}
        for stem in stems - {form}:
            lemma_counts[stem] += count
    sense_numbers: dict[Synset, int] = {}
    numbered_senses: list[Synset] = []

    def format_senses(senses: list[Synset]) -> str:
        """Join the senses' numbers, and assign numbers to new senses."""
        for sense in senses:
            if sense not in sense_numbers:
                sense_numbers[sense] = len(numbered_senses)
                numbered_senses.append(sense)
        return " ".join(str(sense_numbers[sense]) for sense in senses)

    for word_class in MAX_SENSES:
        for name in sorted(wordnet.all_lemma_names(word_class)):
            word = name.replace("_", " ")
            parts = word.replace("-", " ").split()
            is_attested = len(parts) <= 2 and all(lemma_counts[part] for part in parts)
            if not (word.isalpha() or is_attested):
                continue
            senses = _list_top_senses(wordnet, word, word_class)
            lemmas = [lemma for sense in senses for lemma in sense.lemmas() if lemma.name() == name]
            if not lemmas:
                continue
            # WordNet lists the antonyms of a satellite adjective only under its head.
            heads = _list_parents(senses[0]) if senses[0].pos() == "s" else []
            synonyms = [lemma for sense in [senses[0], *heads] for lemma in sense.lemmas()]
            yield (
                f"{word}/{word_class}",
                min(lemma_counts[part] for part in parts) // len(parts) ** 3,
                format_senses(senses),
                _format_lemmas(
                    antonym for lemma in lemmas + synonyms for antonym in lemma.antonyms()
                ),
                _format_lemmas(
                    related
                    for lemma in lemmas
                    for related in lemma.derivationally_related_forms() + lemma.pertainyms()
                    if related.name() != name
                ),
            )
    for number, sense in enumerate(numbered_senses):  # the list grows as parents are numbered
        yield number, format_senses(sorted(_list_parents(sense)))
