"""Rules that block an entailment even though the hypothesis's words match the premise's.

A head would accept "a lion" for "a statue of a lion", because every word has a match. An objection
overrides the head. Each `_find_*_conflict` function returns the explanation that is reported as
`Evidence.objection`, or None.
"""

from collections.abc import Sequence

from denograph.reducers import labels as lb
from denograph.reducers.resources import load_word_lists, split_items
from denograph.similarity.lexical_markers import (
    ATTRIBUTE_NOUNS,
    OPPOSITE_PREPOSITIONS,
    find_marker_conflict,
)
from denograph.similarity.proofs import prove_entailment
from denograph.similarity.term_graph import Factuality, SentenceTerm, Slot, TermGraph
from denograph.words.thesaurus import ThesaurusWord

# For each hypothesis term, the indices of the premise terms that entail it.
_TermMatches = list[list[int]]
_CORE_ROLES = (lb.AGENT, lb.PATIENT)
_MODIFIER_ROLES = (lb.MOD, lb.SORT)
_AGENTIVE_ROLES = (lb.make_label("by", lb.PREPOSITION), lb.make_label("with", lb.PREPOSITION))
_NUMERALS = frozenset(split_items(load_word_lists()["counts"])[:21])


def _entails_word(source: ThesaurusWord, target: ThesaurusWord) -> bool:
    return source.text == target.text or target.text in source.lexicon_hypernyms


def _find_modified_words(sentence: TermGraph, modifier_indices: list[int]) -> list[ThesaurusWord]:
    return [
        sentence.terms[link.head].word
        for link in sentence.links
        if link.role in _MODIFIER_ROLES and link.dependent in modifier_indices
    ]


def _find_factuality_conflict(term: SentenceTerm, matches: list[SentenceTerm]) -> str | None:
    """Compare the factuality of a hypothesis term with that of its matches in the premise."""
    text, factualities = term.word.text, [match.factuality for match in matches]
    if matches and term.factuality == Factuality.FACTUAL and Factuality.FACTUAL not in factualities:
        return f"the premise only denies, pictures, intends or guesses at `{text}`"
    are_negated = term.factuality == Factuality.NEGATED and Factuality.NEGATED in factualities
    if are_negated and all(match.word.text != text for match in matches):
        return f"the premise denies only one kind of `{text}`"
    return None


def _find_compound_conflict(
    word: ThesaurusWord, premise: TermGraph, match_indices: list[int], hypothesis_tokens: set[str]
) -> str | None:
    """Detect a hypothesis word that the premise uses only within a compound or as a modifier.

    A hypothesis that keeps both words, as "bridge of rope" does, only paraphrases the compound.
    """
    if not match_indices:
        for term in premise.terms:
            if word.text in term.word.parts and not term.word.parts <= hypothesis_tokens:
                return f"`{word.text}` is only a part of `{term.word.text}`"
        return None
    word_classes = {premise.terms[index].word.word_class for index in match_indices}
    if word.word_class == lb.NOUN and lb.NOUN not in word_classes:
        modified_words = _find_modified_words(premise, match_indices)
        if not any(modified.text in hypothesis_tokens for modified in modified_words):
            return f"`{word.text}` names no thing in the premise"
    return None


def _find_numerals(sentence: TermGraph) -> list[tuple[int, str]]:
    """Return the term index and the numeral of each noun that has an exact count."""
    counts = (
        (link.head, sentence.terms[link.dependent].word.text)
        for link in sentence.links
        if link.role == lb.COUNT
    )
    return [(head, text) for head, text in counts if text in _NUMERALS or text.isdigit()]


def _find_count_conflict(
    premise: TermGraph, hypothesis: TermGraph, matches: _TermMatches
) -> str | None:
    """Compare numerals, but only for a single match: two men and a woman are three people."""
    for hypothesis_noun, hypothesis_numeral in _find_numerals(hypothesis):
        for premise_noun, premise_numeral in _find_numerals(premise):
            if matches[hypothesis_noun] == [premise_noun] and premise_numeral != hypothesis_numeral:
                return f"the premise counts {premise_numeral}, not {hypothesis_numeral}"
    return None


def _can_fill_role(premise_role: str, core_role: str) -> bool:
    """Whether an argument with `premise_role` may be the hypothesis's agent or patient.

    "Rides on a bike" supports "rides a bike", but "runs across a field" not "a field runs".
    """
    return premise_role == core_role or (
        premise_role not in _CORE_ROLES
        and (core_role == lb.PATIENT or premise_role in _AGENTIVE_ROLES)
    )


def _find_role_words(sentence: TermGraph, heads: list[int], dependents: list[int]) -> set[str]:
    """Return the words of the roles that link any of `heads` to any of `dependents`."""
    return {
        lb.get_word(link.role)
        for link in sentence.links
        if link.head in heads and link.dependent in dependents
    }


def _has_opposite_preposition(
    premise: TermGraph, role: str, heads: list[int], dependents: list[int]
) -> bool:
    """Whether the premise has the antonym of `role`, or `role` with its arguments swapped."""
    forward = _find_role_words(premise, heads, dependents)
    backward = _find_role_words(premise, dependents, heads)
    preposition = lb.get_word(role)
    opposites = {word for pair in OPPOSITE_PREPOSITIONS if preposition in pair for word in pair}
    opposites.discard(preposition)
    if preposition in forward or not opposites:
        return False
    return bool(opposites & forward) or preposition in backward


def _find_link_conflict(
    premise: TermGraph, hypothesis: TermGraph, matches: _TermMatches
) -> str | None:
    """Detect a stated hypothesis link whose two terms the premise links differently."""
    for head_index, role, dependent_index, implied in hypothesis.links:
        heads, dependents = matches[head_index], matches[dependent_index]
        if implied or not (heads and dependents):
            continue
        head, dependent = hypothesis.terms[head_index].word, hypothesis.terms[dependent_index].word
        premise_roles = [
            link.role
            for link in premise.links
            if link.head in heads and link.dependent in dependents
        ]
        if role in _CORE_ROLES:
            if not any(_can_fill_role(premise_role, role) for premise_role in premise_roles):
                return f"`{dependent.text}` is not the {role} of `{head.text}` in the premise"
        elif lb.is_preposition(role):
            if _has_opposite_preposition(premise, role, heads, dependents):
                preposition = lb.get_word(role)
                return f"the premise has `{dependent.text}` elsewhere than `{preposition}` puts it"
        elif role in _MODIFIER_ROLES:
            modified = [word.text for word in _find_modified_words(premise, dependents)]
            if not modified or head.text in modified or not ATTRIBUTE_NOUNS.isdisjoint(modified):
                continue
            if not premise_roles or (role == lb.SORT and dependent.word_class == lb.RELATIVE):
                return (
                    f"the premise says `{dependent.text}` of `{modified[0]}`, not of `{head.text}`"
                )
    return None


def _collect_tokens(sentence: TermGraph) -> set[str]:
    """Return the single words of a sentence's terms, with compounds split."""
    return {token for term in sentence.terms for token in term.word.parts}


def _find_premise_conflict(premise: TermGraph, hypothesis: TermGraph) -> str | None:
    """Return the first conflict of any type between one premise and the hypothesis."""
    matches = [
        [
            index
            for index, source in enumerate(premise.terms)
            if _entails_word(source.word, term.word)
        ]
        for term in hypothesis.terms
    ]
    content_terms = [
        (term, indices)
        for term, indices in zip(hypothesis.terms, matches, strict=True)
        if term.slot != Slot.PREPOSITION
    ]
    conflicts = [
        _find_factuality_conflict(term, [premise.terms[index] for index in indices])
        for term, indices in content_terms
    ]
    conflicts += [
        find_marker_conflict(premise, hypothesis),
        _find_count_conflict(premise, hypothesis, matches),
    ]
    premise_tokens = _collect_tokens(premise)
    # A hypothesis with an unmatched word may be a paraphrase, which is left to the head.
    if all(indices or term.word.text in premise_tokens for term, indices in content_terms):
        hypothesis_tokens = _collect_tokens(hypothesis)
        conflicts += [
            _find_compound_conflict(term.word, premise, indices, hypothesis_tokens)
            for term, indices in content_terms
        ]
        conflicts.append(_find_link_conflict(premise, hypothesis, matches))
    is_converse_proved = prove_entailment(hypothesis, premise)
    if is_converse_proved and not prove_entailment(premise, hypothesis, relaxed=True):
        conflicts.append("the hypothesis says all that the premise does, and more")
    return next(filter(None, conflicts), None)


def find_objection(premises: Sequence[TermGraph], hypothesis: TermGraph) -> str | None:
    """Return the first premise's conflict with `hypothesis`, if every premise has a conflict."""
    conflicts = (_find_premise_conflict(premise, hypothesis) for premise in premises)
    first_conflict = next(conflicts)
    return first_conflict if first_conflict and all(conflicts) else None
