"""Opens WordNet, and selects the sense that a noun has in a photo caption."""

import shutil
import warnings
from pathlib import Path

import nltk
from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

# WordNet's 45 lexicographer files in order, from lexnames(5WN). Debian omits the table.
LEXNAMES = [
    *("adj.all", "adj.pert", "adv.all"),
    *(
        f"noun.{name}"
        for name in "Tops act animal artifact attribute body cognition communication event "
        "feeling food group location motive object person phenomenon plant possession process "
        "quantity relation shape state substance time".split()
    ),
    *(f"verb.{number}" for number in range(15)),
    "adj.ppl",
]
CONCRETE_LEXNAMES = {"noun.artifact", "noun.food", "noun.body", "noun.object", "noun.location"}


class WordNet(WordNetCorpusReader):  # type: ignore[misc]
    """NLTK's reader, without its dependency on NLTK's own copy of the data."""

    def map_wn(self, version: str = "wordnet") -> None:
        """Skip the mapping to NLTK's download, which only other languages need."""


def open_wordnet(source_directory: Path, temporary_directory: Path) -> WordNet:
    """Open a copy of Debian's WordNet, to which the missing `lexnames` file is added.

    Args:
        source_directory: The files of the package wordnet-base.
        temporary_directory: Gets the copy, and must exist while the reader is used.

    Returns:
        The reader.
    """
    shutil.copytree(source_directory, temporary_directory, dirs_exist_ok=True)
    lines = (f"{number:02}\t{name}\t0\n" for number, name in enumerate(LEXNAMES))
    (temporary_directory / "lexnames").write_text("".join(lines))
    nltk.data.path.append(str(temporary_directory))
    with warnings.catch_warnings(action="ignore"):
        return WordNet(str(temporary_directory), None)


def list_noun_senses(wordnet: WordNet, word: str) -> list[Synset]:
    """Return the word's senses as a common noun, the most frequent first."""
    lemmas = wordnet.lemmas(word.replace(" ", "_"), "n")
    common_lemmas = [lemma for lemma in lemmas if not lemma.synset().instance_hypernyms()]
    lowercase_lemmas = [lemma for lemma in common_lemmas if lemma.name().islower()]
    return [lemma.synset() for lemma in lowercase_lemmas or common_lemmas]


def select_visual_sense(word: str, candidates: list[Synset]) -> Synset | None:
    """Return the sense that a photo most likely shows, or None if there are no `candidates`.

    WordNet ranks senses by newspaper text, where a tiger is a person and a banana is a plant.
    """
    if not candidates:
        return None
    first = candidates[0]
    senses_by_lexname = {sense.lexname(): sense for sense in reversed(candidates[:3])}
    preferred_lexnames = {
        "noun.plant": ["noun.food"],
        "noun.person": [] if word.endswith(("er", "or")) else ["noun.animal"],
        "noun.artifact": ["noun.person"] if word.endswith(("ist", "man")) else [],
        "noun.substance": ["noun.animal", "noun.food"],
    }
    for lexname in preferred_lexnames.get(first.lexname(), []):
        if lexname in senses_by_lexname:
            return senses_by_lexname[lexname]
    if len(candidates) == 2 and first.lexname() == "noun.act":
        return candidates[1] if candidates[1].lexname() in CONCRETE_LEXNAMES else first
    return first


def list_ancestors(sense: Synset) -> list[Synset]:
    """Return the sense, and then all its transitive hypernyms."""
    return [sense, *sense.closure(lambda synset: synset.hypernyms())]
