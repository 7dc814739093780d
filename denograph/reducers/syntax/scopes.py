"""Reads negations and disjunctions, each as one unit with its scope as a nested reading.

Nothing may be dropped or generalized under "not", and no side of an "or" is true by itself. So the
unit's label is the text of the whole scope, which a phrase either matches or omits.
"""

from collections.abc import Callable

from denograph.reducers import labels as lb
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list
from denograph.reducers.rules import modifiers
from denograph.reducers.syntax import adjectives, clauses, entities
from denograph.reducers.syntax.tokens import Token

_NEGATIVE_PRONOUNS = get_word_list("negative_pronouns")
_DEFINITE_DETERMINERS = get_word_list("definite")


def is_negated(noun: Token) -> bool:
    """Return whether the noun is a negative pronoun, or has a "no", "neither" or "not"."""
    if noun.lemma in _NEGATIVE_PRONOUNS:
        return True
    for child in noun.children:
        if child.lemma in ("no", "neither") or child.dep == "neg":
            return True
    return False


def remove_negation(token: Token) -> Token:
    """Return a copy without "no", "neither" or "not". "Nobody" becomes "person"."""
    children = [
        child
        for child in token.children
        if child.lemma not in ("no", "neither") and child.dep != "neg"
    ]
    copy = token.copy_with(children)
    if token.lemma in _NEGATIVE_PRONOUNS:
        copy.lemma, copy.tag = "anything" if token.lemma == "nothing" else "person", "NN"
    return copy


def _add_scope_unit(
    builder: ReadingBuilder,
    members: list[Token],
    read_member: Callable[[ReadingBuilder, Token], object],
    word_class: str,
    factual: bool,
    prefix: str = "",
) -> int:
    """Read each member in isolation, and add one unit for all of them.

    Its word is `prefix` and then the members' texts, sorted and joined by "or".
    """
    scope_builder = builder.create_scope_builder()
    texts = []
    for member in members:
        member_builder = builder.create_scope_builder()
        read_member(member_builder, member)
        modifiers.add_implied_links(member_builder)
        texts.append(member_builder.build_reading().phrase.text or member.lemma)
        scope_builder.merge_builder(member_builder)
    label = lb.make_label(prefix + " or ".join(sorted(texts)), word_class, factual)
    unit = builder.add_unit(members[0], label)
    tokens = [token for member in members for token in member.iterate_subtree()]
    builder.units[unit].start = min(token.start for token in tokens)
    builder.units[unit].end = max(token.end for token in tokens)
    builder.units[unit].scope = scope_builder.build_reading()
    return unit


def read_absent(builder: ReadingBuilder, token: Token, prefix: str = "") -> int:
    """Add the unit of "no hat", or of the object of "without". `prefix` starts its word."""

    def read_member(member_builder: ReadingBuilder, member: Token) -> None:
        clauses.read_subtree(member_builder, member, True)

    return _add_scope_unit(builder, [remove_negation(token)], read_member, lb.ABSENT, True, prefix)


def add_presupposed_entities(builder: ReadingBuilder, roots: list[Token]) -> None:
    """Add the definite nouns under `roots` as implied: "not on the beach" presupposes a beach."""
    nouns = [
        token.copy_with(
            [child for child in token.children if child.dep in adjectives.MODIFIER_DEPS]
        )
        for root in roots
        for token in root.iterate_subtree()
        if any(
            child.dep == "det" and child.lemma in _DEFINITE_DETERMINERS for child in token.children
        )
        if token.head is None or token.head.lemma not in ("wear", "have", "without")
    ]
    with builder.mark_implied():
        for noun in nouns:
            entities.read_entity(builder, noun, True)


def read_literal(builder: ReadingBuilder, root: Token) -> int:
    """Add one literal unit of all the lemmas under `root`, which cannot be analyzed further."""
    tokens = sorted(root.iterate_subtree(), key=lambda token: token.start)
    label = lb.make_label(" ".join(token.lemma for token in tokens), lb.LITERAL)
    unit = builder.add_unit(root, label)
    builder.units[unit].start, builder.units[unit].end = tokens[0].start, tokens[-1].end
    return unit


def read_entity_disjunction(builder: ReadingBuilder, nouns: list[Token], factual: bool) -> int:
    """Add one unit with the nouns' shared labels: "an omelet or a pancake" implies only food."""
    heads = []

    def read_member(member_builder: ReadingBuilder, noun: Token) -> None:
        heads.append(member_builder.units[entities.read_entity(member_builder, noun, factual)[0]])

    index = _add_scope_unit(builder, nouns, read_member, lb.NOUN, factual)
    unit = builder.units[index]
    shared_labels = [
        label for label in heads[0].labels if all(label in head.labels for head in heads)
    ]
    unit.labels += tuple(shared_labels)
    unit.type = heads[0].type if shared_labels else ""
    return index


def read_modifier_disjunction(builder: ReadingBuilder, tokens: list[Token], factual: bool) -> int:
    """Add one unit for alternative modifiers: "red or orange"."""

    def read_member(member_builder: ReadingBuilder, token: Token) -> None:
        adjectives.read_adjective_phrase(member_builder, [], token, True)

    return _add_scope_unit(builder, tokens, read_member, lb.NOUN_MODIFIER, factual)


def read_event_scope(
    builder: ReadingBuilder, verbs: list[Token], factual: bool, prefix: str = ""
) -> int:
    """Add one unit for alternative events, or for a negated event with the `prefix` "not "."""

    def read_member(member_builder: ReadingBuilder, verb: Token) -> None:
        clauses.read_clause(member_builder, verb, [], True)

    unit = _add_scope_unit(builder, verbs, read_member, lb.VERB, factual, prefix)
    add_presupposed_entities(builder, verbs if factual else [])
    return unit
