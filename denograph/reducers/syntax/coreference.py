"""Resolves a pronoun that has exactly one antecedent, and keeps any other as a literal."""

from denograph.reducers import labels as lb
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list
from denograph.reducers.syntax.tokens import SUBJECT_DEPS, Token

_DETERMINERS = get_word_list("determiners")
_PRONOUNS = get_word_list("pronouns")
_OPPOSITE_GENDER_NOUNS = {"he": ("woman", "girl"), "she": ("man", "boy")}
_WEATHER_VERBS = ("drizzle", "hail", "rain", "snow")


def is_determiner(token: Token) -> bool:
    """Return whether the token is a determiner that adds no unit, such as "the" or "his"."""
    return token.lemma in _DETERMINERS


def is_pronoun(token: Token) -> bool:
    """Return whether the head of a noun phrase is a pronoun, a numeral or a determiner."""
    if token.lemma in _PRONOUNS:
        return token.lemma not in ("rest", "half") or token.find_child("compound") is None
    return token.tag in ("PRP", "PRP$", "CD", "DT", "WP", "WDT")


def _agrees_with_pronoun(builder: ReadingBuilder, unit: int, pronoun: str) -> bool:
    """Check agreement in number, animacy and gender with "it", "he", "she" or "they"."""
    if pronoun == "they":
        return unit in builder.plural_units or builder.has_noun(unit, "group")
    if unit in builder.plural_units:
        return False
    if pronoun == "it":
        return builder.units[unit].type != "person"
    is_opposite = any(builder.has_noun(unit, noun) for noun in _OPPOSITE_GENDER_NOUNS[pronoun])
    return builder.units[unit].type in ("person", "animal") and not is_opposite


def _find_antecedents(builder: ReadingBuilder, token: Token, pronoun: str) -> list[int]:
    """Return the earlier nouns that the pronoun at `token` can refer to."""
    candidates = [
        index
        for index, unit in enumerate(builder.units)
        if lb.has_factual_class(unit.labels[0], lb.NOUN)
        if unit.start < token.start and not unit.implied
        if not builder.is_worn(index) and index not in builder.wholes
        if _agrees_with_pronoun(builder, index, pronoun)
    ]
    if token.dep in SUBJECT_DEPS:
        people = [
            unit
            for unit in candidates
            if builder.is_animate(unit) and not builder.has_noun(unit, "animal")
        ]
        return people or candidates
    # "A man hugs him": an object does not refer to the subject, which is the latest verb's agent.
    agent_links = [link for link in builder.links if link.role == lb.AGENT]
    subjects = {link.dependent for link in agent_links if link.head == agent_links[-1].head}
    return [unit for unit in candidates if unit not in subjects]


def resolve_which(builder: ReadingBuilder, token: Token, heads: list[int]) -> list[int]:
    """Return the antecedent of a relative "which" that the parser attached to `heads`.

    If those are people, the attachment is wrong, and the last other noun in between is used.
    """
    are_people = all(builder.units[unit].type == "person" for unit in heads)
    candidates = [
        (unit.start, index)
        for index, unit in enumerate(builder.units)
        if lb.has_factual_class(unit.labels[0], lb.NOUN)
        if unit.type != "person" and not unit.implied
        if builder.units[heads[0]].start < unit.start < token.start
    ]
    return [max(candidates)[1]] if are_people and candidates else heads


def _is_verb_argument(token: Token) -> bool:
    """Return whether the token depends on a verb other than "be", directly or by a preposition.

    Only such pronouns are resolved: a link from a noun back to an earlier noun could close a cycle.
    """
    verb = token.head.head if token.dep == "pobj" and token.head else token.head
    return verb is not None and verb.is_verb and verb.lemma != "be"


def read_pronoun(builder: ReadingBuilder, token: Token, factual: bool) -> int:
    """Return the unit of the pronoun's only antecedent, or else add a literal unit.

    The literal unit is also labelled `person` if all the candidates are people.
    """
    pronoun = "she" if token.lemma == "her" else token.lemma
    antecedents = []
    is_expletive = token.head is not None and token.head.lemma in _WEATHER_VERBS
    if pronoun in ("it", "he", "she", "they") and not is_expletive:
        antecedents = _find_antecedents(builder, token, pronoun)
        is_resolvable = factual and builder.resolves_pronouns and _is_verb_argument(token)
        if len(antecedents) == 1 and is_resolvable:
            builder.has_resolved_pronoun = True
            return antecedents[0]
    unit = builder.add_unit(token, lb.make_label(pronoun, lb.LITERAL))
    if pronoun in ("one", "another", "other") and token.dep in SUBJECT_DEPS:
        antecedents = [index for index in range(unit) if builder.is_animate(index)]
    if antecedents and all(builder.units[index].type == "person" for index in antecedents):
        nouns, builder.units[unit].type = builder.lexicon.get_noun_info("person")
        builder.units[unit].labels += tuple(lb.make_label(noun, lb.NOUN, factual) for noun in nouns)
    return unit
