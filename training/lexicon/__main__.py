"""Generates the built-in lexicon's data files: `python -m training.lexicon DATA`."""

import gzip
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import typer

from denograph.generators.situations.space import SYNSETS_PATH
from denograph.reducers.lexicon import get_lexicon
from denograph.reducers.resources import DATA_DIRECTORY, read_rows, split_items
from denograph.words.inflection import get_base_form
from denograph.words.thesaurus import THESAURUS_PATH
from training.lexicon.hierarchy import build_noun_rows
from training.lexicon.thesaurus import generate_thesaurus_rows
from training.lexicon.wordnet import WordNet, list_noun_senses, open_wordnet, select_visual_sense
from training.parser.sentences import load_training_sentences

SOURCE_DIRECTORY = Path(__file__).parent
# A word that no dictionary has, but that occurs this often, is new and not misspelled.
MIN_NEW_WORD_COUNT = 10


def _write_table(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    """Write a reproducible `.tsv.gz` file, with `header` as its first line's comment."""
    lines = [f"# {header}", *("\t".join(map(str, row)) for row in rows)]
    path.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def _build_word_rows(
    wordnet: WordNet, extra_nouns: set[str], dictionary_words: set[str], word_counts: Counter[str]
) -> list[tuple[str, str, int]]:
    """Return each word with its classes as a lemma, and its count in captions."""
    word_classes: dict[str, str] = {}
    for word_class in "nvar":
        for word in wordnet.all_lemma_names(word_class):
            word_classes[word] = word_classes.get(word, "") + word_class
    extra_verbs = {verb for (verb,) in read_rows(SOURCE_DIRECTORY / "verbs.tsv")}
    for word_class, extra_words in ("n", extra_nouns), ("v", extra_verbs):
        for word in extra_words:
            word_classes[word] = "".join(sorted({word_class, *word_classes.get(word, "")}))
    frequent_words = {word for word, count in word_counts.items() if count >= MIN_NEW_WORD_COUNT}
    return [
        (word, word_classes.get(word, ""), word_counts[word])
        for word in sorted({*word_classes, *dictionary_words, *frequent_words})
        if re.fullmatch("[a-z]+", word)
    ]


def _generate_irregular_rows(wordnet_directory: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the word class, form and lemmas of each entry in WordNet's exception lists."""
    for word_class in ("noun", "verb"):
        for line in (wordnet_directory / f"{word_class}.exc").read_text().splitlines():
            form, *lemmas = line.split()
            if form.isalpha():
                yield word_class[0], form, ", ".join(lemmas)


def _generate_synset_rows(wordnet: WordNet, word_counts: Counter[str]) -> Iterator[tuple[str, str]]:
    """Yield each noun that captions use with its synset's offset, the most frequent first."""
    lemma_counts, compounds = Counter[str](), set(get_lexicon().compounds)
    for word, count in word_counts.items():
        lemma_counts[get_base_form(word)] += count
    all_nouns = sorted(name.replace("_", " ") for name in wordnet.all_lemma_names("n"))
    nouns = dict.fromkeys(noun for noun in all_nouns if lemma_counts[noun] or noun in compounds)
    overrides = {
        noun: wordnet.lemmas(noun, "n")[int(sense_number) - 1].synset()
        for noun, sense_number in read_rows(SOURCE_DIRECTORY / "photo_senses.tsv")
    }
    for noun in sorted(nouns, key=lambda noun: -lemma_counts[noun]):
        sense = overrides.get(noun) or select_visual_sense(noun, list_noun_senses(wordnet, noun))
        if sense:
            yield noun, f"{sense.offset():08}"


def main(
    data_directory: Path,
    wordnet_directory: Path = Path("/usr/share/wordnet"),
    dictionary: Path = Path("/usr/share/dict/american-english"),
) -> None:
    """Overwrite the package's word tables, with word counts from the corpora in DATA.

    This needs Debian's wordnet-base and wamerican.
    """
    overrides = {
        noun: split_items(hypernyms)
        for hypernyms, nouns in read_rows(SOURCE_DIRECTORY / "overrides.tsv")
        for noun in split_items(nouns)
    }
    categories = dict(read_rows(SOURCE_DIRECTORY / "categories.tsv"))
    dictionary_words = set(dictionary.read_text(encoding="utf-8").lower().split())
    word_counts = Counter(
        word
        for text in load_training_sentences(data_directory)
        for word in re.findall("[a-z]+", text.lower())
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        wordnet = open_wordnet(wordnet_directory, Path(temporary_directory))
        _write_table(
            DATA_DIRECTORY / "nouns.tsv.gz",
            "noun, its direct hypernyms and <type>. From WordNet 3.0",
            build_noun_rows(wordnet, categories, overrides),
        )
        _write_table(
            DATA_DIRECTORY / "words.tsv.gz",
            "known word, its classes as a lemma, its count in captions",
            _build_word_rows(wordnet, set(overrides), dictionary_words, word_counts),
        )
        _write_table(
            DATA_DIRECTORY / "irregular.tsv.gz",
            "class, form, lemmas. From WordNet 3.0",
            _generate_irregular_rows(wordnet_directory),
        )
        _write_table(
            THESAURUS_PATH,
            "word/class, count, senses, antonyms, derived forms; or sense, parents. WordNet 3.0",
            generate_thesaurus_rows(wordnet, word_counts),
        )
        _write_table(
            SYNSETS_PATH,
            "noun, its usual sense in WordNet 3.0",
            _generate_synset_rows(wordnet, word_counts),
        )


if __name__ == "__main__":
    typer.run(main)
