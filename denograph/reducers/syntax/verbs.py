"""Analyzes and rewrites one verb of a parse: its voice, modality, particle and labels."""

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.resources import get_word_list, load_word_lists
from denograph.reducers.syntax import adjectives, scopes
from denograph.reducers.syntax.tokens import Token

_MOTION_VERBS = get_word_list("motion_verbs")
_DIRECTIONAL_VERBS = _MOTION_VERBS | get_word_list("direction_verbs")
_DEFAULT_OBJECTS: dict[str, str] = load_word_lists()["default_object"]
_HYPOTHETICAL_MARKERS = get_word_list("doubting_words") | {"before"}
_VERBS_REQUIRING_OBJECT = get_word_list("empty_verbs") | get_word_list("object_verbs")
_PHRASAL_VERBS = get_word_list("phrasal_verbs")
_LIGHT_VERBS = get_word_list("light_verbs")
_LOCATIVE_PARTICIPLES = get_word_list("placed_participles")
_POSTURE_PARTICIPLES = get_word_list("posture_participles")
_RAISING_VERBS = get_word_list("raising_verbs")
_WEARING_VERBS = get_word_list("wearing_verbs")


def is_passive(verb: Token) -> bool:
    """Return whether the verb's subject is its patient. "People gathered" is not passive."""
    if verb.tag not in ("VBN", "VBD"):
        return False
    if verb.lemma in _POSTURE_PARTICIPLES and (
        verb.lemma != "line" or not verb.find_child("agent")
    ):
        return False
    if verb.find_child("agent", "dobj"):
        return verb.find_child("agent") is not None
    is_past_tense = verb.has_child("aux", "have") or (verb.tag == "VBD" and verb.dep != "acl")
    return verb.find_child("auxpass") is not None or not is_past_tense


def is_hypothetical(verb: Token) -> bool:
    """Return whether a modal, conjunction or hedge makes the verb non-factual: "might fall"."""
    for child in verb.children:
        if child.dep in ("aux", "mark") and child.lemma in _HYPOTHETICAL_MARKERS:
            return True
        if child.dep == "advmod" and child.lemma in adjectives.HEDGES:
            return True
    return False


def has_object_gap(verb: Token) -> bool:
    """Return whether the noun before a relative clause is its object: "the ball that he kicks"."""
    children = verb.children
    if any(child.tag == "WRB" or child.dep in ("prep", "ccomp", "xcomp") for child in children):
        return False
    return all(child.tag in ("WDT", "WP") for child in children if child.dep == "dobj")


def find_passive_agent(verb: Token, child: Token, lexicon: Lexicon) -> Token | None:
    """Return the agent if `child` is its "by". In "parked by a tree", that is only a location."""
    agent = child.find_child("pobj") if child.dep == "agent" else None
    if agent and verb.lemma in _LOCATIVE_PARTICIPLES:
        if lexicon.get_noun_info(agent.lemma).entity_type != "person":
            return None
    return agent


def extract_negated_clause(verb: Token) -> Token | None:
    """Return "not smiling" or "wearing no shoes" without its negation, or None if it has none."""
    for child in verb.children:
        if child.dep == "neg":
            return scopes.remove_negation(verb)
        if child.dep == "dobj" and scopes.is_negated(child):
            noun = scopes.remove_negation(child)
            return verb.copy_with([noun if other is child else other for other in verb.children])
    return None


def extract_raised_complement(verb: Token) -> Token | None:
    """Return the "jump" of "seems to jump" with both verbs' dependents, or None for other verbs."""
    if verb.lemma not in _RAISING_VERBS or not (complement := verb.find_child("xcomp")):
        return None
    if not complement.has_child("aux", "to") or (verb.lemma == "look" and complement.lemma != "be"):
        return None
    children = [
        child
        for child in complement.children + verb.children
        if child is not complement and child.dep != "aux"
    ]
    return complement.copy_with(children, verb.dep)


def _promote_objects(preposition: Token) -> list[Token]:
    """Return the preposition's children, with its objects turned into direct objects."""
    return [
        child.copy_with(child.children, "dobj") if child.dep == "pobj" else child
        for child in preposition.children
    ]


def _rewrite_as_wear(verb: Token) -> Token | None:
    """Turn "dressed in a coat" or "has a coat on" into "wearing a coat", or else return None."""
    children = None
    if verb.lemma in _WEARING_VERBS:
        preposition = next(
            (child for child in verb.children if child.lemma == "in" and child.find_child("pobj")),
            None,
        )
        if preposition and not verb.find_child("dobj"):
            children = _promote_objects(preposition) + [
                child for child in verb.children if child is not preposition and child.lemma != "up"
            ]
        elif verb.find_child("dobj") and verb.lemma in ("don", "sport"):
            children = verb.children
    elif verb.lemma == "have" and verb.find_child("dobj"):
        if any(token.lemma == "on" and not token.children for token in verb.iterate_subtree()):
            children = [child for child in verb.children if child.lemma != "on" or child.children]
    if children is None:
        return None
    rewritten = verb.copy_with(children)
    rewritten.lemma, rewritten.tag = "wear", "VBG"
    return rewritten


def add_default_object(verb: Token) -> Token:
    """Turn "people wearing" into "people wearing clothing". Any complement prevents that."""
    noun = _DEFAULT_OBJECTS.get(verb.lemma)
    if noun is None or any(child.dep != "aux" for child in verb.children):
        return verb
    return verb.copy_with([*verb.children, Token(noun, noun, "NN", "dobj", verb.start, verb.end)])


def _find_particle(verb: Token) -> Token | None:
    for child in verb.children:
        if child.dep == "prt" or (verb.lemma == "get" and child.dep == "acomp"):  # "gets ready"
            return child
        if child.lemma in adjectives.PARTICLES and f"{verb.lemma} {child.lemma}" in _PHRASAL_VERBS:
            # "Puts on a hat" has a particle, but "puts a hat on a hook" has none.
            if not child.find_child("pobj") or not (verb.find_child("dobj") or is_passive(verb)):
                return child
    return None


def _rewrite_particle(verb: Token, particle: Token) -> Token:
    """Merge the particle into the verb's lemma, unless it only gives a direction or a path."""
    noun = verb.find_child("dobj")
    is_phrasal = f"{verb.lemma} {particle.lemma}" in _PHRASAL_VERBS
    if verb.lemma in _MOTION_VERBS and not is_phrasal and noun and particle.start < noun.start:
        # The "up" of "climbs up a rock" is a preposition, however it is parsed.
        path = particle.copy_with([noun.copy_with(noun.children, "pobj")], "prep")
        return verb.copy_with(
            [path if child is particle else child for child in verb.children if child is not noun]
        )
    if verb.lemma in _DIRECTIONAL_VERBS and not is_phrasal:
        return verb
    children = [child for child in verb.children if child is not particle]
    phrasal_verb = verb.copy_with(children + _promote_objects(particle))
    phrasal_verb.lemma = f"{verb.lemma} {particle.lemma}"
    return phrasal_verb


def _find_incorporated_noun(verb: Token) -> Token | None:
    """Return the "ice" of "ice skating"."""
    for child in verb.children:
        if child.end + 1 == verb.start and child.dep in ("npadvmod", "compound"):
            if not child.children:
                return child
    return None


def make_verb_labels(verb: Token, factual: bool) -> tuple[str, ...]:
    """Return the verb's label, and that of a compound's motion verb: `skate` for `ice skate`."""
    if verb.lemma in _LIGHT_VERBS:
        word_class = lb.LIGHT_VERB
    else:
        word_class = lb.EMPTY_VERB if verb.lemma in _VERBS_REQUIRING_OBJECT else lb.VERB
    label = lb.make_label(verb.lemma, word_class, factual)
    prefix, _, base_verb = verb.lemma.rpartition(" ")
    if prefix and base_verb in _MOTION_VERBS:
        return label, lb.make_label(base_verb, lb.VERB, factual)
    return (label,)


def normalize_verb(verb: Token) -> tuple[Token, bool]:
    """Return the verb in canonical form, and whether it is passive.

    Synonyms of "wear" are replaced, and an incorporated noun and a particle join the lemma.
    """
    if verb.lemma in _WEARING_VERBS or verb.lemma == "have":
        verb = _rewrite_as_wear(verb) or verb
    passive = is_passive(verb)
    if verb.lemma == "seat" and not passive and not verb.find_child("dobj"):
        verb = verb.copy_with(verb.children)
        verb.lemma, verb.tag = "sit", "VBG"
    if noun := _find_incorporated_noun(verb):
        verb = verb.copy_with([child for child in verb.children if child is not noun])
        verb.lemma, verb.start = f"{noun.lemma} {verb.lemma}", noun.start
    if particle := _find_particle(verb):
        verb = _rewrite_particle(verb, particle)
    return verb, passive
