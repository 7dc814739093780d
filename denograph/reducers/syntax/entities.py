"""Reads noun phrases."""

from denograph.reducers import labels as lb
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list
from denograph.reducers.rules import hypernyms
from denograph.reducers.syntax import adjectives, clauses, coreference, prepositions, scopes
from denograph.reducers.syntax.tokens import Token

_COLORS = get_word_list("colors")
_KIND_NOUNS = get_word_list("kind_of")
_QUANTITY_NOUNS = get_word_list("many_of")
_QUANTIFIERS = ("some", "all", "both", "each", "most")
_GARMENT_VERBS = get_word_list("garment_verbs")
# A privative modifier cancels its noun: a toy gun is not a gun, nor a stone lion a lion.
_PRIVATIVE_MODIFIERS = get_word_list("unreal_modifiers")
_ANIMATE_PRIVATIVE_MODIFIERS = get_word_list("likeness_modifiers")
# By modifier and entity type: a toy store is a store, and a stuffed pepper is a pepper.
_PRIVATIVE_EXCEPTIONS = {("toy", "place"), ("stuffed", "food")}
_CLAUSAL_DEPS = {"acl", "relcl", "advcl"}
_POSTMODIFIER_DEPS = {"prep", *_CLAUSAL_DEPS}


def split_conjuncts(token: Token) -> list[Token]:
    """Return the token and its conjuncts, each without its `conj` and `cc` children.

    A verb is only coordinated with verbs, and any other token with non-verbs.
    """
    for child in token.children:
        if child.dep == "conj":
            break
    else:
        return [token]
    conjuncts = [
        child for child in token.children if child.dep == "conj" and child.is_verb == token.is_verb
    ]
    first = token.copy_with(
        [child for child in token.children if child not in conjuncts and child.dep != "cc"]
    )
    return [first, *(member for child in conjuncts for member in split_conjuncts(child))]


def is_disjunction(token: Token) -> bool:
    """Return whether the token heads a coordination that has an "or" or a "nor"."""
    return any(
        (child.dep == "cc" and child.lemma in ("or", "nor"))
        or (child.dep == "conj" and is_disjunction(child))
        for child in token.children
    )


def read_noun_phrase(
    builder: ReadingBuilder, token: Token, factual: bool, parent_noun: int = -1
) -> list[int]:
    """Read a noun phrase that may be a coordination.

    Args:
        builder: The builder to add to.
        token: The head of the noun phrase.
        factual: Whether its referents are in the photo.
        parent_noun: The unit of the nearest noun above it in the parse, or -1.

    Returns:
        One unit for each conjunct, or a single unit for a disjunction.
    """
    conjuncts = split_conjuncts(token)
    if len(conjuncts) == 1:
        return read_entity(builder, token, factual, parent_noun)
    # In "a man and a woman sitting", the parser attaches "sitting" to the first conjunct only.
    first = conjuncts[0]
    shared_children = [
        child
        for child in first.children
        if child.dep in _POSTMODIFIER_DEPS and child.start > conjuncts[1].start
    ]
    conjuncts[0] = first.copy_with(
        [child for child in first.children if child not in shared_children]
    )
    if is_disjunction(token):
        units = [scopes.read_entity_disjunction(builder, conjuncts, factual)]
    else:
        units = [
            unit
            for conjunct in conjuncts
            for unit in read_entity(builder, conjunct, factual, parent_noun)
        ]
    for child in shared_children:
        preceding_units = [unit for unit in units if builder.units[unit].start < child.start]
        _read_noun_dependent(builder, preceding_units, first, child, factual)
    return units


def _rewrite_quantifier_phrase(token: Token) -> Token | None:
    """Make the object of "of" the head, or return None if `token` does not quantify it.

    "Lots of dogs" becomes "many dogs", "two of the men" "two men", and "a kind of hat" "a hat".
    """
    preposition = next((child for child in token.children if child.lemma == "of"), None)
    noun = preposition and preposition.find_child("pobj")
    if not preposition or not noun:
        return None
    lemma = token.lemma
    children = [
        child for child in token.children if child is not preposition and child.dep != "det"
    ]
    if lemma in _QUANTITY_NOUNS or lemma == "couple" or adjectives.is_count(lemma):
        count = "two" if lemma == "couple" else "many" if lemma in _QUANTITY_NOUNS else lemma
        children = [child for child in children if child.start > token.start]
        children.append(Token(count, count, "CD", "nummod", token.start, token.end))
    elif lemma not in _KIND_NOUNS and lemma not in _QUANTIFIERS:
        return None
    return noun.copy_with(children + noun.children, token.dep)


def _find_privative_modifier(builder: ReadingBuilder, noun: Token) -> Token | None:
    """Return the modifier that cancels the noun, such as the "toy" of "toy gun"."""
    for child in noun.children:
        if child.dep in adjectives.MODIFIER_DEPS and child.start < noun.start:
            entity_type = builder.lexicon.get_noun_info(noun.lemma).entity_type
            if child.text in _PRIVATIVE_MODIFIERS:
                if (child.text, entity_type) not in _PRIVATIVE_EXCEPTIONS:
                    return child
            if child.text in _ANIMATE_PRIVATIVE_MODIFIERS and entity_type in ("animal", "person"):
                if not noun.lemma.endswith(("er", "or", "ist")):  # a stone carver is a person
                    return child
    return None


def _rewrite_trailing_number(modifier: Token, noun: Token) -> Token:
    """Turn a numeral after its noun into `numbered 12`: "runner 12" is not twelve runners."""
    if modifier.dep != "nummod" or modifier.start < noun.start:
        return modifier
    identifier = modifier.copy_with(modifier.children)
    identifier.lemma = f"numbered {modifier.lemma}"
    return identifier


def read_entity(
    builder: ReadingBuilder, token: Token, factual: bool, parent_noun: int = -1
) -> list[int]:
    """Read one conjunct of a noun phrase. The parameters are those of `read_noun_phrase`."""
    if scopes.is_negated(token):
        unit = scopes.read_absent(builder, token, "no ")
        locations = [
            child for child in token.children if child.dep == "prep" and child.lemma != "of"
        ]
        scopes.add_presupposed_entities(builder, locations if factual else [])
        return [unit]
    if quantified_noun := _rewrite_quantifier_phrase(token):
        return read_noun_phrase(builder, quantified_noun, factual, parent_noun)
    children = token.children
    if coreference.is_pronoun(token):
        unit = coreference.read_pronoun(builder, token, factual)
    else:
        noun = token.lemma
        if privative := _find_privative_modifier(builder, token):
            noun = f"{privative.text} {noun}"
            children = [child for child in children if child is not privative] + privative.children
        unit = builder.add_unit(token)
        hypernyms.set_noun_labels(builder, unit, noun, factual)
        if token.tag[-1:] == "S" or token.text == "people":
            builder.plural_units.add(unit)
        if token.start in builder.wholes_by_start:
            builder.wholes[unit] = builder.wholes_by_start[token.start]
        if parent_noun >= 0:
            builder.parent_nouns[unit] = parent_noun
    units = [unit]
    modifiers = [
        _rewrite_trailing_number(child, token)
        for child in children
        if child.dep in adjectives.MODIFIER_DEPS
    ]
    if modifiers:
        adjectives.read_modifiers(builder, units, modifiers, factual)
    for child in children:
        if child.dep not in adjectives.MODIFIER_DEPS:
            _read_noun_dependent(builder, units, token, child, factual)
    return units


def rewrite_color_as_clothing(token: Token) -> Token:
    """Turn the "red" of "in red" into "red clothing". Any other token is unchanged."""
    if token.lemma not in _COLORS:
        return token
    clothing = Token("clothing", "clothing", "NN", token.dep, token.start, token.end)
    color_children = [
        child
        for child in token.children
        if child.dep in ("amod", "advmod", "compound", "cc") or child.lemma in _COLORS
    ]
    clothing.children = [
        token.copy_with(color_children, "amod"),
        *(child for child in token.children if child not in color_children),
    ]
    return clothing


def find_wearer(builder: ReadingBuilder, unit: int) -> int:
    """Return the owner of a garment or a body part, or else `unit` itself."""
    owner = unit
    while owner in builder.parent_nouns and (
        builder.is_worn(owner) or builder.units[owner].type in ("clothing", "body part")
    ):
        owner = builder.parent_nouns[owner]
    return owner if owner == unit or builder.is_animate(owner) or builder.is_worn(unit) else unit


def _find_implicit_subject(builder: ReadingBuilder, unit: int, verb: Token) -> int:
    """Return the subject of a clause that the parser attached to the noun `unit`.

    In "a girl in a coat skating" it is the girl, and in "a group of men singing" the group.
    """
    if builder.is_worn(unit) and verb.tag != "VBN" and verb.lemma not in _GARMENT_VERBS:
        unit = find_wearer(builder, unit)
    whole = builder.get_outermost_whole(unit)
    return whole if builder.has_noun(whole, "group") else unit


def _read_noun_dependent(
    builder: ReadingBuilder, units: list[int], noun: Token, child: Token, factual: bool
) -> None:
    """Read a child of `noun` that is not in `MODIFIER_DEPS`, and link it to `units`."""
    if child.dep == "det":
        if not coreference.is_determiner(child):
            adjectives.read_modifiers(builder, units, [child], factual)
    elif child.dep in ("prep", "agent") or (child.dep == "advmod" and child.find_child("prep")):
        site = prepositions.AttachmentSite(units, noun, units, factual)
        prepositions.read_prepositional_phrase(builder, site, child)
    elif child.dep == "poss":
        if not coreference.is_determiner(child):
            builder.link_units(units, lb.OWNER, read_noun_phrase(builder, child, factual))
    elif child.is_verb and (child.dep in _CLAUSAL_DEPS or child.dep == "conj"):
        if child.has_child("aux", "to"):
            builder.link_units(units, lb.TO, clauses.read_clause(builder, child, [], False))
        else:
            subjects = [_find_implicit_subject(builder, unit, child) for unit in units]
            clauses.read_clause(builder, child, subjects, factual, child.dep)
    else:
        clauses.read_subtree(builder, child, factual)
