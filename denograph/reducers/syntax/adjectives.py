"""Reads the modifiers of nouns, and the adverbs of verbs."""

from functools import lru_cache

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.morphology import get_morphology
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.resources import get_word_list, load_word_lists
from denograph.reducers.rules.premodifiers import get_modifier_role
from denograph.reducers.syntax import clauses, coreference, entities, prepositions, scopes
from denograph.reducers.syntax.tokens import Token
from denograph.reducers.text import WORD_CACHE_SIZE

MODIFIER_DEPS = {"amod", "compound", "nummod", "nmod"}
PARTICLES = get_word_list("particles")
HEDGES = get_word_list("hedges")
_EMPTY_ADVERBS = get_word_list("empty_adverbs")
_COUNT_WORDS = get_word_list("counts")
_COLORS = get_word_list("colors")
_MODIFIER_FORMS: dict[str, str] = load_word_lists()["modifier_form"]
_MATERIALS = get_word_list("materials")
_RELATIVE_ADJECTIVES = get_word_list("relative_adjectives")
_SHADES = get_word_list("shades")


def is_count(word: str) -> bool:
    """Return whether `word` is a numeral or a quantifier such as "several"."""
    return word in _COUNT_WORDS or word.isdigit()


@lru_cache(WORD_CACHE_SIZE)
def _classify_modifier(lexicon: Lexicon, word: str) -> str:
    """Return a modifier's word class. The tag is ignored, as taggers disagree on "orange"."""
    for word_list, word_class in (
        (_COLORS, lb.COLOR),
        (_RELATIVE_ADJECTIVES, lb.RELATIVE),
        (_MATERIALS, lb.MATERIAL),
    ):
        if word in word_list:
            return word_class
    if is_count(word):
        return lb.NUMBER
    closure, entity_type = lexicon.get_noun_info(word)
    is_object_noun = (len(closure) > 1 or entity_type) and entity_type != "person"
    morphology = get_morphology()
    can_be_adjective = morphology.has_word_class(word, "a") or (
        word.endswith(("ed", "less")) and not morphology.has_word_class(word, "n")
    )
    return lb.ADJECTIVE if can_be_adjective and not is_object_noun else lb.NOUN_MODIFIER


def _get_modifier_form(builder: ReadingBuilder, token: Token) -> str:
    """Return the word of a modifier's label. A participle keeps its suffix: `striped shirt`."""
    if token.is_verb and " " not in token.text:
        form = builder.lexicon.get_canonical_form(token.text, token.text)
    else:
        form = token.lemma
    return _MODIFIER_FORMS.get(form, form)


def _modifies_next(builder: ReadingBuilder, modifier: Token, next_modifier: Token) -> bool:
    """Return whether a modifier depends on the next one: "light blue", "ice hockey player"."""
    if next_modifier.start - modifier.end > 1:
        return False
    if modifier.lemma in _SHADES and next_modifier.lemma in _COLORS:
        return True
    word_classes = {
        _classify_modifier(builder.lexicon, _get_modifier_form(builder, token))
        for token in (modifier, next_modifier)
    }
    return word_classes == {lb.NOUN_MODIFIER} and modifier.dep == "compound"


def read_modifiers(
    builder: ReadingBuilder, heads: list[int], modifiers: list[Token], factual: bool
) -> None:
    """Read a sequence of modifiers of `heads`. A participle of an animate head becomes an event."""
    pending: list[Token] = []
    for index, modifier in enumerate(modifiers):
        if pending:
            modifier, pending = modifier.copy_with(pending + modifier.children), []
        if index + 1 < len(modifiers) and _modifies_next(builder, modifier, modifiers[index + 1]):
            pending = [modifier]
        elif modifier.tag == "VBG" and heads and builder.is_animate(heads[0]):
            clauses.read_clause(builder, modifier, heads, factual)
        else:
            read_adjective_phrase(builder, heads, modifier, factual)


def _split_modifier_conjuncts(token: Token) -> list[Token]:
    """Like `entities.split_conjuncts`, but across word classes, as in "black and striped"."""
    conjuncts = [
        child for child in token.children if child.dep == "conj" and child.tag not in ("VBG", "VBZ")
    ]
    if not conjuncts:
        return [token]
    first = token.copy_with(
        [child for child in token.children if child not in conjuncts and child.dep != "cc"]
    )
    return [first, *(member for child in conjuncts for member in _split_modifier_conjuncts(child))]


def read_adjective_phrase(
    builder: ReadingBuilder, heads: list[int], token: Token, factual: bool
) -> None:
    """Link an adjective or a noun modifier, and each of its conjuncts, to all of `heads`."""
    conjuncts = _split_modifier_conjuncts(token) if token.children else [token]
    if len(conjuncts) > 1 and entities.is_disjunction(token):
        unit = scopes.read_modifier_disjunction(builder, conjuncts, factual)
        builder.link_units(heads, lb.SORT, [unit])
        return
    for conjunct in conjuncts:
        if conjunct.find_child("det", "nsubj") and conjunct.tag[:2] == "NN":
            clauses.read_subtree(builder, conjunct, factual)
        elif not coreference.is_determiner(conjunct):
            _read_adjective(builder, heads, conjunct, factual)


def _read_adjective(builder: ReadingBuilder, heads: list[int], token: Token, factual: bool) -> None:
    """Read one conjunct. A hedge or a negation becomes part of its label: `almost empty`."""
    form = _get_modifier_form(builder, token)
    word_class = _classify_modifier(builder.lexicon, form)
    if children := token.children:
        hedges = (child for child in children if child.lemma in HEDGES or child.dep == "neg")
        if hedge := next(hedges, None):
            form, word_class = f"{hedge.lemma} {form}", lb.RELATIVE
            children = [child for child in children if child is not hedge]
    label = lb.make_label(form, word_class, factual)
    unit = builder.add_unit(token, label)
    builder.link_units(heads, get_modifier_role(label), [unit])
    if not children:
        return
    submodifiers = []
    for child in children:
        if child.dep == "prep":
            site = prepositions.AttachmentSite(heads, token, heads, factual)
            prepositions.read_prepositional_phrase(builder, site, child)
        elif child.is_verb and child.has_child("aux", "to"):
            builder.link_units(heads, lb.TO, clauses.read_clause(builder, child, [], False))
        elif child.is_verb and child.dep in ("conj", "advcl", "xcomp"):
            clauses.read_clause(builder, child, heads, factual)
        elif child.start > token.start and child.dep != "prt":
            clauses.read_subtree(builder, child, factual)
        elif child.lemma not in _EMPTY_ADVERBS and child.dep not in ("cc", "case"):
            submodifiers.append(child)
    read_modifiers(builder, [unit], submodifiers, factual)


def read_adverb(builder: ReadingBuilder, site: prepositions.AttachmentSite, token: Token) -> None:
    """Read an adverb, a free particle or an adjective after a verb: "runs fast", "looks happy"."""
    if any(child.dep == "neg" or child.find_child("neg") for child in token.children):
        builder.link_units(site.units, lb.MANNER, [scopes.read_literal(builder, token)])
        return
    if token.lemma not in _EMPTY_ADVERBS:
        word_class = lb.PARTICLE if token.lemma in PARTICLES else lb.ADVERB
        label = lb.make_label(_get_modifier_form(builder, token), word_class, site.factual)
        builder.link_units(site.units, lb.MANNER, [builder.add_unit(token, label)])
    for child in token.children:
        if child.dep == "prep":
            prepositions.read_prepositional_phrase(builder, site, child)
        elif child.is_verb and child.has_child("aux", "to"):
            builder.link_units(site.units, lb.TO, clauses.read_clause(builder, child, [], False))
        elif child.is_verb:
            clauses.read_clause(builder, child, site.subjects, site.factual)
        elif child.tag[:2] in ("RB", "RP", "JJ"):
            read_adverb(builder, site, child)
        else:
            clauses.read_subtree(builder, child, site.factual)
