"""Reads clauses: verbs with their arguments, and whether their complements are factual."""

from denograph.reducers import labels as lb
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list
from denograph.reducers.syntax import adjectives, coreference, entities, prepositions, scopes, verbs
from denograph.reducers.syntax.tokens import SUBJECT_DEPS, Token

_NONFACTIVE_VERBS = get_word_list("doubting_verbs")
_EMPTY_VERBS = get_word_list("empty_verbs")
_INTENSIONAL_VERBS = get_word_list("imagining_verbs")
_IMPLICATIVE_VERBS = get_word_list("implying_verbs")
_MEASURE_NOUNS = get_word_list("measures")
_MOTION_VERBS = get_word_list("motion_verbs")
_RELATIVE_PRONOUNS = ("who", "which", "that", "whom")
_FUNCTION_WORD_DEPS = {"aux", "auxpass", "cc", "case", "expl", "mark", "preconj", "predet"}
_CLAUSAL_DEPS = {"advcl", "xcomp", "ccomp", "conj", "dep", "parataxis", "acl", "relcl", "csubj"}


def read_subtree(builder: ReadingBuilder, token: Token, factual: bool) -> None:
    """Read a subtree of any category, without linking it to a head.

    This is the entry point for a sentence or a fragment, and the fallback for a dependent that
    fills no role, so that no content is lost.
    """
    tag = token.tag[:2]
    if token.dep in _FUNCTION_WORD_DEPS or (
        coreference.is_determiner(token) and token.dep != "ROOT"
    ):
        for child in token.children:
            read_subtree(builder, child, factual)
    elif token.dep == "npadvmod" and token.lemma in _MEASURE_NOUNS:
        scopes.read_literal(builder, token)
    elif token.is_verb:
        read_clause(builder, token, [], factual)
    elif tag in ("IN", "TO", "RP"):
        site = prepositions.AttachmentSite([], token, [], factual)
        prepositions.read_prepositional_phrase(builder, site, token)
    elif tag in ("RB", "WR"):
        adjectives.read_adverb(builder, prepositions.AttachmentSite([], token, [], factual), token)
    elif (
        tag in ("JJ", "CD") and not token.find_child("det", "prep", "acl") and token.lemma != "one"
    ):
        adjectives.read_adjective_phrase(builder, [], token, factual)
    else:
        entities.read_noun_phrase(builder, token, factual)


def read_clause(
    builder: ReadingBuilder, verb: Token, subjects: list[int], factual: bool, dep: str = ""
) -> list[int]:
    """Read a verb and its conjuncts, with all their dependents.

    Args:
        builder: The builder to add to.
        verb: The head of the clause.
        subjects: The units of the inherited subject, for a clause that has none.
        factual: Whether the events happen in the photo.
        dep: The clause's relation to a noun. If it is "relcl", that noun may be the object.

    Returns:
        The units of the events.
    """
    subject = verb.find_child(*SUBJECT_DEPS)
    if subject and scopes.is_negated(subject):
        children = [
            scopes.remove_negation(child) if child is subject else child for child in verb.children
        ]
        return [scopes.read_event_scope(builder, [verb.copy_with(children)], factual, "no ")]
    gap_objects: list[int] = []
    if verb.find_child("expl"):
        subjects = []
    if subject:
        verb = verb.copy_with([child for child in verb.children if child is not subject])
        if subject.lemma not in _RELATIVE_PRONOUNS or not subjects:
            if dep == "relcl" and verbs.has_object_gap(verb):
                gap_objects = subjects
            subjects = _read_subject(builder, verb, subject, factual)
        elif subject.lemma == "which":
            subjects = coreference.resolve_which(builder, subject, subjects)
    conjuncts = entities.split_conjuncts(verb)
    if len(conjuncts) > 1 and entities.is_disjunction(verb):
        events = [scopes.read_event_scope(builder, conjuncts, factual)]
        builder.link_units(events, lb.AGENT, subjects)
        return events
    events = _read_event(builder, conjuncts[0], subjects, gap_objects, factual)
    for conjunct in conjuncts[1:]:
        if subject := conjunct.find_child(*SUBJECT_DEPS):
            events += read_clause(builder, conjunct, subjects, factual)
            subjects = builder.subjects_by_start.get(subject.start, [])
        else:
            is_factual = factual and not verbs.is_hypothetical(conjuncts[0])
            events += _read_event(builder, conjunct, subjects, [], is_factual)
    return events


def _read_subject(builder: ReadingBuilder, verb: Token, subject: Token, factual: bool) -> list[int]:
    """Return the subject's units, which are none for the "this" of "this is a dog"."""
    if verb.lemma == "be" and subject.lemma in ("this", "it", "these", "that"):
        if verb.find_child("attr"):
            return []
    units = entities.read_noun_phrase(builder, subject, factual or not builder.in_depiction)
    builder.subjects_by_start[subject.start] = units
    return units


def _read_event(
    builder: ReadingBuilder, verb: Token, subjects: list[int], gap_objects: list[int], factual: bool
) -> list[int]:
    """Read one verb after its subject. `gap_objects` is the "ball" of "the ball he kicks"."""
    if affirmative := verbs.extract_negated_clause(verb):
        events = [scopes.read_event_scope(builder, [affirmative], factual, "not ")]
        builder.link_units(events, lb.PATIENT if verbs.is_passive(verb) else lb.AGENT, subjects)
        return events
    factual = factual and not verbs.is_hypothetical(verb)
    if complement := verbs.extract_raised_complement(verb):
        return read_clause(builder, complement, subjects, factual)
    if verb.lemma == "be":
        _read_copula(builder, verb, subjects, factual)
        return []
    verb, is_passive = verbs.normalize_verb(verb)
    if not is_passive and not gap_objects:
        verb = verbs.add_default_object(verb)
    events = [builder.add_unit(verb, *verbs.make_verb_labels(verb, factual))]
    builder.link_units(events, lb.PATIENT if is_passive else lb.AGENT, subjects)
    builder.link_units(events, lb.PATIENT, gap_objects)
    site = prepositions.AttachmentSite(events, verb, subjects, factual)
    for child in verb.children:
        is_relative_pronoun = child.lemma in _RELATIVE_PRONOUNS
        if child.dep in ("dobj", "attr") and not (gap_objects and is_relative_pronoun):
            builder.link_units(events, lb.PATIENT, _read_object(builder, site, child))
        elif is_passive and (agent := verbs.find_passive_agent(verb, child, builder.lexicon)):
            agents = entities.read_noun_phrase(builder, agent, not builder.in_depiction)
            builder.link_units(events, lb.AGENT, agents)
        elif not is_relative_pronoun:
            _read_verb_dependent(builder, site, child)
    if verb.lemma in _EMPTY_VERBS and not any(
        link.head == events[0] and link.role == lb.PATIENT for link in builder.links
    ):
        builder.units[events[0]].labels = (lb.make_label(verb.lemma, lb.LITERAL),)
    return events


def _read_object(
    builder: ReadingBuilder, site: prepositions.AttachmentSite, noun: Token
) -> list[int]:
    """Read a direct object. The ball of "waits to catch a ball" is factual, unlike its verb."""
    factual = not builder.in_depiction
    if site.token.lemma == "wear":
        return prepositions.read_garments(builder, site.subjects, noun, factual)
    if site.token.lemma in _INTENSIONAL_VERBS:
        with builder.enter_depiction():
            return entities.read_noun_phrase(builder, noun, False)
    parent_noun = site.subjects[0] if site.subjects else -1
    units = entities.read_noun_phrase(builder, noun, factual, parent_noun)
    if site.token.lemma == "have" and site.factual:
        role = lb.make_label("with", lb.PREPOSITION)
        builder.add_root_only_links(site.subjects, role, units, after=site.units[0])
    return units


def _read_verb_dependent(
    builder: ReadingBuilder, site: prepositions.AttachmentSite, child: Token
) -> None:
    """Read a dependent of a verb, other than its subject, direct object or passive agent."""
    if child.dep in _FUNCTION_WORD_DEPS:
        read_subtree(builder, child, site.factual)
    elif child.dep in ("prep", "agent") or (child.dep == "dative" and child.find_child("pobj")):
        prepositions.read_prepositional_phrase(builder, site, child)
    elif child.dep == "dative":
        recipients = entities.read_noun_phrase(builder, child, not builder.in_depiction)
        builder.link_units(site.units, lb.make_label("to", lb.PREPOSITION), recipients)
    elif child.is_verb and (child.dep in _CLAUSAL_DEPS or child.tag == "VBG" or child.children):
        _read_subordinate_clause(builder, site, child)
    elif child.find_child("pobj"):
        prepositions.read_prepositional_phrase(builder, site, child)
    elif child.dep in ("advmod", "prt", "acomp", "oprd") and child.tag[:2] != "NN":
        adjectives.read_adverb(builder, site, child)
    else:
        read_subtree(builder, child, site.factual)


def _read_subordinate_clause(
    builder: ReadingBuilder, site: prepositions.AttachmentSite, verb: Token
) -> None:
    """Read a verb that depends on another, which decides whether it is factual."""
    matrix_lemma = site.token.lemma
    subject = verb.find_child(*SUBJECT_DEPS)
    if verb.has_child("aux", "to") and matrix_lemma not in _IMPLICATIVE_VERBS:
        is_purpose = matrix_lemma in _MOTION_VERBS and not subject and not verbs.is_passive(verb)
        factual = is_purpose and site.factual and not verbs.is_passive(site.token)
        events = read_clause(builder, verb, [], factual)
        builder.link_units(site.units, lb.PURPOSE if factual else lb.TO, events)
    elif verb.dep in ("xcomp", "ccomp") and matrix_lemma in _NONFACTIVE_VERBS:
        builder.link_units(site.units, lb.TO, read_clause(builder, verb, [], False))
    else:
        read_clause(builder, verb, site.subjects, site.factual)
        if subject and verb.dep == "ccomp" and matrix_lemma in _IMPLICATIVE_VERBS:
            if not verb.find_child("mark"):  # in "watches a boy climb", the boy is watched
                patients = builder.subjects_by_start.get(subject.start, [])
                builder.link_units(site.units, lb.PATIENT, patients)


def _read_copula(builder: ReadingBuilder, verb: Token, subjects: list[int], factual: bool) -> None:
    """Read "the dog is black" as `black dog`, and "there is a dog" as `dog`."""
    if (attribute := verb.find_child("attr")) and scopes.is_negated(attribute):
        # In "there is no dog on the beach", the negation covers the adjunct.
        adjuncts = [child for child in verb.children if child.dep in ("prep", "advcl", "advmod")]
        other_children = [
            child for child in verb.children if child is not attribute and child not in adjuncts
        ]
        verb = verb.copy_with([attribute.copy_with(attribute.children + adjuncts), *other_children])
    for child in verb.children:
        if child.dep == "attr" and child.tag[:2] != "JJ":
            units = entities.read_noun_phrase(builder, child, factual)
            builder.link_units(subjects, lb.BE, units)
            subjects = subjects or units
        elif child.lemma == "about" and (infinitive := child.find_child("xcomp")):
            events = read_clause(builder, infinitive, [], False)
            builder.link_units(subjects, lb.make_label("about to", lb.PREPOSITION), events)
        elif child.dep in ("acomp", "attr"):
            adjectives.read_adjective_phrase(builder, subjects, child, factual)
        else:
            site = prepositions.AttachmentSite(subjects, verb, subjects, factual)
            _read_verb_dependent(builder, site, child)
    if not builder.units:
        builder.add_unit(verb, lb.make_label("be", lb.LITERAL))
