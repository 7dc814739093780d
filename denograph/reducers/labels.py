"""The word classes and roles of readings and phrases.

A label is a word with its class, `dog/N`. A lower-case class marks a label as non-factual: its
referent is mentioned, but is not in the photo, like the `lion/n` of a statue or the `jump/v` of
"waits to jump". A link's role is one of the names below, or a preposition's label.
"""

NOUN = "N"
VERB = "V"
EMPTY_VERB = "E"  # uninformative without an object: wear
LIGHT_VERB = "L"  # uninformative with only a subject: take
PREPOSITION = "P"
NUMBER = "C"
RELATIVE = "S"  # an adjective whose meaning depends on its noun: small
ADJECTIVE = "A"
COLOR = "K"
MATERIAL = "B"
NOUN_MODIFIER = "M"  # the "nose" of "nose ring", which does not imply a nose
PARTICLE = "T"
ADVERB = "R"
ABSENT = "X"  # the whole object of "without"
LITERAL = "W"  # matched verbatim, and never part of a node

# Sets of word classes, as strings of their letters.
VERBS = VERB + EMPTY_VERB + LIGHT_VERB
QUALITIES = NUMBER + RELATIVE + ADJECTIVE + COLOR + MATERIAL
ROOT_CLASSES = NOUN + VERBS + PREPOSITION + QUALITIES + ADVERB

AGENT = "agent"
PATIENT = "patient"
OBJECT = "object"  # of a preposition that heads the phrase
OWNER = "owner"
COUNT = "count"
MOD = "mod"
SORT = "sort"  # a modifier that does not apply to its noun's hypernyms: small dog, hockey player
MANNER = "manner"
PART = "part"  # cup of tea
OF = "of"
BE = "be"
PURPOSE = "purpose"  # jump to catch
TO = "to"  # wait to jump

# A head with one of these roles matches only its exact word, and none of its hypernyms.
EXACT_ROLES = {SORT, OF}
# The prepositions of a dependent in one of these roles are attached to its head instead.
PREPOSITION_LIFTING_ROLES = {PATIENT, PART}
# Roles that one unit may have twice in a stored phrase.
REPEATABLE_ROLES = {MOD, SORT}

_ORDER = (OWNER, COUNT, MOD, AGENT, PATIENT, OBJECT, MANNER, PART, OF, PREPOSITION, BE, PURPOSE, TO)
_ROLE_RANKS = {role: rank for rank, role in enumerate(_ORDER)} | {SORT: _ORDER.index(MOD)}
_PREPOSITION_RANK = _ROLE_RANKS.pop(PREPOSITION)
_MODIFIER_RANKS = {
    letter: rank
    for rank, word_class in enumerate((RELATIVE, ADJECTIVE, COLOR, MATERIAL, NOUN_MODIFIER))
    for letter in (word_class, word_class.lower())
}


def make_label(word: str, word_class: str, factual: bool = True) -> str:
    """Join a word and its class.

    >>> make_label("lion", NOUN), make_label("lion", NOUN, factual=False)
    ('lion/N', 'lion/n')

    Args:
        word: A lemma, which may contain spaces.
        word_class: One of the class letters of this module.
        factual: Whether the referent is in the photo.

    Returns:
        The label.
    """
    return f"{word}/{word_class if factual else word_class.lower()}"


def get_word(label: str) -> str:
    """Return the label's word, without its class."""
    return label[:-2]


def get_word_class(label: str) -> str:
    """Return the label's word class in upper case, whether or not it is factual."""
    return label[-1].upper()


def is_factual(label: str) -> bool:
    """Return whether the label's referent is in the photo, and not only depicted or intended."""
    return label[-1].isupper()


def is_noun(label: str) -> bool:
    """Return whether the label is a noun, factual or not."""
    return label[-1].upper() == NOUN


def has_factual_class(label: str, word_classes: str) -> bool:
    """Return whether the label is factual, and of one of `word_classes`, such as `VERBS`."""
    return label[-1] in word_classes


def replace_word(label: str, word: str) -> str:
    """Return a label for `word` with the word class and factuality of `label`."""
    return word + label[-2:]


def is_preposition(role: str) -> bool:
    """Return whether the role is a preposition's label, such as `on/P`."""
    return role[-1] == PREPOSITION


def is_role(role: str) -> bool:
    """Return whether the string is a named role or a preposition's label."""
    return role in _ROLE_RANKS or role.endswith("/" + PREPOSITION)


def get_link_sort_key(role: str, dependent: str) -> tuple[int, str, int, str, str]:
    """Return a key that sorts a unit's links in English word order: "two big red shirts".

    Args:
        role: The link's role.
        dependent: The label of the link's dependent.

    Returns:
        A tuple that is only meaningful in comparisons.
    """
    preposition = role if is_preposition(role) else ""
    rank = _ROLE_RANKS.get(role, _PREPOSITION_RANK)
    return rank, preposition, _MODIFIER_RANKS.get(dependent[-1], 0), dependent, role
