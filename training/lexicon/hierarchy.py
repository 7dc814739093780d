"""Computes each noun's direct hypernyms, and finds the compounds that must stay one word."""

import re
from graphlib import TopologicalSorter

from denograph.reducers.resources import DATA_DIRECTORY, get_word_list, read_rows, split_items
from training.lexicon.wordnet import WordNet, list_ancestors, list_noun_senses, select_visual_sense

# Each noun's direct hypernyms.
Hierarchy = dict[str, list[str]]


def _extract_hierarchy(wordnet: WordNet, categories: dict[str, str]) -> Hierarchy:
    """Map each WordNet noun of one or two words to its nearest ancestors among `categories`."""
    category_names = {wordnet.synset(synset): name for synset, name in categories.items()}
    category_senses = {name: synset for synset, name in reversed(category_names.items())}
    hierarchy = {}
    for lemma in wordnet.all_lemma_names("n"):
        noun = lemma.replace("_", " ")
        sense = category_senses.get(noun) or select_visual_sense(
            noun, list_noun_senses(wordnet, noun)
        )
        if sense and re.fullmatch("[a-z]{3,}( [a-z]+)?", noun):
            hypernyms = [
                synset
                for synset in list_ancestors(sense)
                if category_names.get(synset, noun) != noun
            ]
            indirect = {ancestor for synset in hypernyms for ancestor in list_ancestors(synset)[1:]}
            hierarchy[noun] = sorted(
                {category_names[synset] for synset in hypernyms if synset not in indirect}
            )
    return hierarchy


def _compute_closures(hierarchy: Hierarchy) -> dict[str, set[str]]:
    """Return each noun's transitive hypernyms."""
    closures: dict[str, set[str]] = {}
    for noun in TopologicalSorter(hierarchy).static_order():
        hypernyms = hierarchy.get(noun, [])
        closures[noun] = set(hypernyms).union(*(closures[hypernym] for hypernym in hypernyms))
    return closures


def _has_misleading_head(wordnet: WordNet, compound: str, closures: dict[str, set[str]]) -> bool:
    """Return whether the last word alone would imply something false: a sea horse is no horse."""
    modifier, head = compound.split()
    head_hypernyms = {name for name in closures.get(head, ()) if name[0] != "<"}
    if not head_hypernyms or wordnet.synsets(modifier, "a"):
        return False
    ancestors = set(list_ancestors(list_noun_senses(wordnet, compound)[0]))
    if ancestors & set(list_noun_senses(wordnet, head)):
        return False
    return "animal" in head_hypernyms or not head_hypernyms & closures[compound]


def build_noun_rows(
    wordnet: WordNet, categories: dict[str, str], overrides: Hierarchy
) -> list[tuple[str, str]]:
    """Build the rows of `nouns.tsv.gz`.

    Args:
        wordnet: WordNet 3.0.
        categories: The word for each synset that may be a hypernym, by the synset's name.
        overrides: Direct hypernyms that replace WordNet's. "-" means none.

    Returns:
        Each noun with its comma-separated direct hypernyms, sorted. Spelling variants, ambiguous
        nouns, colors and numbers are omitted.
    """
    hierarchy = _extract_hierarchy(wordnet, categories)
    for noun, hypernyms in overrides.items():
        hierarchy[noun] = [hypernym for hypernym in hypernyms if hypernym != "-"]
    spelling_variants = {
        variant
        for _, variants in read_rows(DATA_DIRECTORY / "spellings.tsv")
        for variant in split_items(variants)
    }
    ambiguous = {row[0] for row in read_rows(DATA_DIRECTORY / "senses.tsv")}
    for noun in spelling_variants | ambiguous | get_word_list("colors") | get_word_list("counts"):
        hierarchy.pop(noun, None)
    closures = _compute_closures(hierarchy)
    curated_nouns = {*overrides, *categories.values()}
    rows = []
    for noun, hypernyms in sorted(hierarchy.items()):
        if " " in noun:
            is_included = noun in curated_nouns or _has_misleading_head(wordnet, noun, closures)
        else:
            is_included = bool(hypernyms)
        if is_included:
            indirect = set().union(*(closures[hypernym] for hypernym in hypernyms))
            rows.append((noun, ", ".join(name for name in hypernyms if name not in indirect)))
    return rows
