"""Reads prepositional phrases."""

from typing import NamedTuple

from denograph.reducers import labels as lb
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list, load_word_lists, split_items
from denograph.reducers.syntax import adjectives, clauses, entities, scopes
from denograph.reducers.syntax.tokens import SUBJECT_DEPS, Token

_COLORS = get_word_list("colors")
_DEPICTION_NOUNS = get_word_list("depictions")
_PHOTO_NOUNS = get_word_list("frames")
_PARTITIVE_NOUNS = get_word_list("partitives")
_INTENSIONAL_PREPOSITIONS = get_word_list("imagining_prepositions")
_LOCATIVE_PREPOSITIONS = frozenset(split_items(load_word_lists()["roles"]["place"]))
_LOCATIVE_PREPOSITIONS -= {"around", "against", "by"}
_LOCATIVE_VERBS = get_word_list("located_verbs")
_MOTION_VERBS = get_word_list("motion_verbs")
_PLACING_VERBS = get_word_list("placing_verbs")
_SEEKING_VERBS = get_word_list("seeking_verbs")
# By "verb preposition": the entity types for which its object is also the verb's patient.
_IMPLIED_PATIENT_TYPES = {
    pair: split_items(types) for pair, types in load_word_lists()["direct_object"].items()
}


class AttachmentSite(NamedTuple):
    """The head that a prepositional phrase or an adverb modifies.

    Attributes:
        units: The head's units, or none if the phrase is a fragment.
        token: The head's token.
        subjects: The units of the clause's subject. For a noun, these are its `units`.
        factual: Whether the head is in the photo.
    """

    units: list[int]
    token: Token
    subjects: list[int]
    factual: bool


def _is_wearable(builder: ReadingBuilder, noun: Token) -> bool:
    """Return whether the noun is clothing, a bare color ("in red"), or a pair of clothes."""
    lexicon, lemma = builder.lexicon, noun.lemma
    if lemma in _COLORS:
        return noun.find_child("det") is None or noun.has_child("det", "all")
    if lemma in ("pair", "kind", "type"):
        if (preposition := noun.find_child("prep")) and preposition.children:
            return _is_wearable(builder, preposition.children[0])
    sense = lexicon.select_sense(lemma, builder.context_words) if lemma in lexicon.senses else ()
    return lexicon.get_noun_info(lemma, sense).entity_type == "clothing"


def _has_trailing_particle(preposition: Token, noun: Token, particle: str) -> bool:
    """Return whether the phrase is "with NOUN PARTICLE": "with a hat on", "with his shirt off"."""
    return preposition.lemma == "with" and any(
        child.lemma == particle and not child.children
        for child in (*noun.children, *preposition.children)
    )


def _find_wearers(
    builder: ReadingBuilder, site: AttachmentSite, preposition: Token, noun: Token
) -> list[int] | None:
    """Return who wears `noun` in "in a shirt" or "with a hat on", or None if it is not worn."""
    if preposition.lemma != "in" and not _has_trailing_particle(preposition, noun, "on"):
        return None
    if not _is_wearable(builder, noun):
        return None
    if site.token.lemma in _PLACING_VERBS and site.token.is_verb:
        return None
    if site.token.lemma in ("color", "dye", "paint") and site.token.tag in ("VBN", "VBD"):
        return None
    wearers = [
        builder.get_outermost_whole(entities.find_wearer(builder, unit)) for unit in site.subjects
    ]
    # A noun that the lexicon has nothing on may be animate.
    may_be_animate = (
        builder.is_animate(unit) or not (builder.units[unit].type or builder.units[unit].labels[1:])
        for unit in wearers
    )
    return wearers if all(may_be_animate) else None


def _add_wear_event(
    builder: ReadingBuilder, wearers: list[int], preposition: Token, noun: Token, factual: bool
) -> None:
    events = [builder.add_unit(preposition, lb.make_label("wear", lb.EMPTY_VERB, factual))]
    builder.link_units(events, lb.AGENT, wearers)
    builder.link_units(events, lb.PATIENT, read_garments(builder, wearers, noun, factual))


def read_garments(
    builder: ReadingBuilder, wearers: list[int], noun: Token, factual: bool
) -> list[int]:
    """Read a noun phrase that `wearers` wear, and return its units."""
    # They are marked before they are read, because a clause under them needs its wearer.
    builder.garment_starts.update(conjunct.start for conjunct in entities.split_conjuncts(noun))
    noun = noun.copy_with(
        [child for child in noun.children if child.lemma != "on" or child.children]
    )
    garment = entities.rewrite_color_as_clothing(noun)
    return entities.read_noun_phrase(builder, garment, factual, wearers[0] if wearers else -1)


def _has_factual_object(site: AttachmentSite, lemma: str) -> bool:
    """Return whether the object of the preposition `lemma` is in the photo.

    It is not in "talks about horses", "looks for a key" or "a statue of a lion".
    """
    if lemma in _INTENSIONAL_PREPOSITIONS:
        return False
    if site.token.is_verb:
        return lemma not in ("for", "of") or site.token.lemma not in _SEEKING_VERBS
    if lemma != "of" or site.token.lemma not in _DEPICTION_NOUNS:
        return True
    return site.token.lemma in _PHOTO_NOUNS and site.token.dep in ("ROOT", "attr")


def _add_implied_patients(
    builder: ReadingBuilder, site: AttachmentSite, preposition: Token, objects: list[int]
) -> None:
    """Link a motion verb to its preposition's objects: "ride on a horse" implies `ride horse`."""
    verb = site.units[0]
    entity_types = _IMPLIED_PATIENT_TYPES.get(f"{site.token.lemma} {preposition.lemma}", ())
    if entity_types and not site.token.find_child("dobj"):
        patients = [
            unit
            for unit in objects
            if unit > verb and (builder.units[unit].type or "thing") in entity_types
        ]
        with builder.mark_implied():
            builder.link_units([verb], lb.PATIENT, patients)


def _link_objects(
    builder: ReadingBuilder,
    site: AttachmentSite,
    lemma: str,
    preposition: Token,
    objects: list[int],
) -> None:
    """Link `site` to `objects` by the preposition `lemma`, and add the links that this implies."""
    if not site.units:
        unit = builder.add_unit(preposition, lb.make_label(lemma, lb.PREPOSITION, site.factual))
        builder.link_units([unit], lb.OBJECT, objects)
    elif lemma == "of":
        builder.link_units(site.units, lb.OF, objects)
    else:
        role, head = lb.make_label(lemma, lb.PREPOSITION), site.token
        builder.link_units(list(map(builder.get_outermost_whole, site.units)), role, objects)
        is_locative = head.lemma in _LOCATIVE_VERBS and lemma in _LOCATIVE_PREPOSITIONS
        if is_locative and head.is_verb and site.factual and head.tag != "VBN":
            builder.add_root_only_links(site.subjects, role, objects, after=site.units[0])
        if head.lemma in _MOTION_VERBS and head.is_verb and site.factual:
            _add_implied_patients(builder, site, preposition, objects)


def _read_object(
    builder: ReadingBuilder, site: AttachmentSite, lemma: str, preposition: Token, noun: Token
) -> None:
    """Read a preposition's object as an absence, a garment, a part, or an ordinary entity."""
    is_taken_off = _has_trailing_particle(preposition, noun, "off") and _is_wearable(builder, noun)
    if lemma == "without" or (lemma == "with" and scopes.is_negated(noun)) or is_taken_off:
        children = [
            child for child in noun.children if child.lemma not in ("on", "off") or child.children
        ]
        # "Without a shirt or shoes" negates each conjunct.
        for conjunct in entities.split_conjuncts(noun.copy_with(children)):
            unit = scopes.read_absent(builder, scopes.remove_negation(conjunct))
            _link_objects(builder, site, "without", preposition, [unit])
    elif (wearers := _find_wearers(builder, site, preposition, noun)) is not None:
        _add_wear_event(builder, wearers, preposition, noun, site.factual)
    elif lemma == "of" and site.token.lemma in _PARTITIVE_NOUNS and len(site.units) == 1:
        whole = site.units[0]
        for conjunct in entities.split_conjuncts(noun):
            builder.wholes_by_start[conjunct.start] = whole
        parts = entities.read_noun_phrase(builder, noun, site.factual, whole)
        builder.wholes.update(dict.fromkeys(parts, whole))
        builder.link_units(site.units, lb.PART, parts)
    else:
        factual = site.factual or (site.token.is_verb and not builder.in_depiction)
        parent_noun = site.subjects[0] if site.subjects else -1
        if factual and not _has_factual_object(site, lemma):
            with builder.enter_depiction():
                objects = entities.read_noun_phrase(builder, noun, False, parent_noun)
        else:
            objects = entities.read_noun_phrase(builder, noun, factual, parent_noun)
        _link_objects(builder, site, lemma, preposition, objects)


def _read_complement(
    builder: ReadingBuilder, site: AttachmentSite, lemma: str, preposition: Token, complement: Token
) -> None:
    """Read a preposition's `pcomp`, which is usually a clause: "after running"."""
    if subject := complement.find_child(*SUBJECT_DEPS):
        # "With a man standing there" is read as if "standing" modified "man".
        predicate = complement.copy_with(
            [child for child in complement.children if child is not subject]
        )
        if complement.is_verb:
            predicate.dep = "acl"
        else:
            predicate.dep = "prep" if predicate.find_child("pobj") else "advmod"
        noun = subject.copy_with([*subject.children, predicate], "pobj")
        _read_object(builder, site, lemma, preposition, noun)
    elif complement.tag[:2] in ("NN", "PR"):
        _read_object(builder, site, lemma, preposition, complement)
    elif not complement.is_verb:
        read_prepositional_phrase(builder, site, complement, lemma + " ")
    elif lemma == "without":
        _link_objects(builder, site, lemma, preposition, [scopes.read_absent(builder, complement)])
    elif lemma in ("after", "while", "by", "with", "as"):
        clauses.read_clause(builder, complement, site.subjects, site.factual)
    else:
        events = clauses.read_clause(builder, complement, [], False)
        _link_objects(builder, site, lemma, preposition, events)


def read_prepositional_phrase(
    builder: ReadingBuilder, site: AttachmentSite, preposition: Token, prefix: str = ""
) -> None:
    """Read a prepositional phrase and its conjuncts.

    Args:
        builder: The builder to add to.
        site: The head that the phrase modifies.
        preposition: The head of the phrase. Without a complement, it is read as a particle.
        prefix: Any outer prepositions, with a final space: the "from " of "from behind a tree".
    """
    lemma = prefix + preposition.lemma
    if preposition.find_child("neg") or (
        preposition.find_child("conj") and entities.is_disjunction(preposition)
    ):
        builder.link_units(site.units, lb.MANNER, [scopes.read_literal(builder, preposition)])
        return
    has_complement = preposition.find_child("pobj", "pcomp", "prep", "dobj") is not None
    if not has_complement and (adjective := preposition.find_child("amod")):
        _read_object(builder, site, lemma, preposition, adjective)
    elif not has_complement:
        is_particle = site.token.is_verb or not site.units
        adjectives.read_adverb(
            builder, site if is_particle else site._replace(units=[]), preposition
        )
        return
    for child in preposition.children:
        if child.dep in ("pobj", "dobj"):
            _read_object(builder, site, lemma, preposition, child)
        elif child.dep == "pcomp":
            _read_complement(builder, site, lemma, preposition, child)
        elif child.dep == "prep" and not preposition.find_child("pobj", "pcomp"):
            if preposition.lemma == "from":
                read_prepositional_phrase(builder, site, child, lemma + " ")
            else:
                read_prepositional_phrase(builder, site, preposition.copy_with([]))
                read_prepositional_phrase(builder, site, child)
        elif child.dep in ("prep", "conj") and child.tag in ("IN", "TO", "RP") and child.children:
            read_prepositional_phrase(builder, site, child)
        elif child.is_verb:
            clauses.read_clause(builder, child, site.subjects, site.factual)
        elif has_complement and child.lemma in ("on", "off") and lemma == "with":
            continue
        elif has_complement or child.dep != "amod":
            clauses.read_subtree(builder, child, site.factual)
