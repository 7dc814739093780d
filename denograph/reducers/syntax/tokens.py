"""The tokens of a dependency tree, and their normalization before the tree is read.

Normalization drops punctuation, merges multiword expressions ("hot dog", "t-shirt", "in front of")
into single tokens, and rewrites indirect negations ("no longer") as direct ones.
"""

from collections.abc import Iterator
from functools import lru_cache

from denograph.reducers.lexicon import Lexicon
from denograph.reducers.morphology import get_morphology
from denograph.reducers.resources import get_word_list

SUBJECT_DEPS = ("nsubj", "nsubjpass")
_ARGUMENT_DEPS = {*SUBJECT_DEPS, "pobj", "dobj"}
_COLORS = get_word_list("colors")
_BOUND_ADJECTIVES = get_word_list("bound_adjectives")

# The words that `_rewrite_indirect_negation` examines.
_NEGATION_TRIGGERS = frozenset({"longer", "than", "that", "most", "zero"})
_UPPER_BOUNDS = ("fewer than", "less than", "at most")
_NONFACTIVE_PREDICATES = ("not true", " false", " untrue", " unlikely", " possible", " impossible")

# By their first two words, multiword expressions as: all words, the lemma, and a fixed tag or "".
_MultiwordIndex = dict[tuple[str, str], list[tuple[list[str], str, str]]]
# The number of tokens to merge, the merged token's lemma, and its tag or "".
_MultiwordMatch = tuple[int, str, str]


class Token:
    """A node of a dependency tree. Tokens compare by identity.

    Attributes:
        text: The word in lower case, after spelling correction.
        lemma: Its lemma in canonical form.
        tag: Its Penn Treebank tag.
        dep: Its dependency relation to `head`.
        start: Its character offset in the text.
        end: Its exclusive end.
        head: Its parent, or None for a root.
        children: Its dependents, which `normalize_tokens` sets in text order.
    """

    __slots__ = ("children", "dep", "end", "head", "lemma", "start", "tag", "text")

    def __init__(self, text: str, lemma: str, tag: str, dep: str, start: int, end: int) -> None:
        self.text, self.lemma, self.tag, self.dep = text, lemma, tag, dep
        self.start, self.end = start, end
        self.head: Token | None = None
        self.children: list[Token] = []

    @property
    def is_verb(self) -> bool:
        """Whether it has a verb's tag. A modal has not."""
        return self.tag[:1] == "V"

    def find_child(self, *deps: str) -> Token | None:
        """Return the first child whose relation is one of `deps`, or None."""
        for child in self.children:
            if child.dep in deps:
                return child
        return None

    def has_child(self, dep: str, lemma: str) -> bool:
        """Return whether a child has this relation and lemma."""
        return any(child.dep == dep and child.lemma == lemma for child in self.children)

    def copy_with(self, children: list[Token], dep: str = "") -> Token:
        """Return a copy with other children, and optionally another relation.

        The children's `head` is not updated.
        """
        copy = Token(self.text, self.lemma, self.tag, dep or self.dep, self.start, self.end)
        copy.head, copy.children = self.head, children
        return copy

    def iterate_subtree(self) -> Iterator[Token]:
        """Yield the token and its descendants in preorder."""
        yield self
        for child in self.children:
            yield from child.iterate_subtree()


@lru_cache(8)
def _build_multiword_index(lexicon: Lexicon) -> _MultiwordIndex:
    """Index the multiword expressions, each list with the longest first."""
    tags = dict.fromkeys(get_word_list("long_prepositions"), "IN")
    tags |= dict.fromkeys(get_word_list("long_pronouns"), "PRP")
    forms = {*lexicon.compounds, *lexicon.canonical_forms, *tags}
    multiwords: _MultiwordIndex = {}
    for form in sorted(forms, key=lambda form: (-len(form), form)):
        if len(words := form.split()) > 1:
            entry = words, lexicon.canonical_forms.get(form, form), tags.get(form, "")
            multiwords.setdefault((words[0], words[1]), []).append(entry)
    return multiwords


def _is_ancestor_or_self(ancestor: Token, token: Token | None) -> bool:
    """Return whether `token` is `ancestor` or one of its descendants."""
    while token is not None and token is not ancestor:
        token = token.head
    return token is ancestor


def _attach_preposition_object(preposition: Token, all_tokens: list[Token]) -> None:
    """Give a multiword preposition its object.

    Parsers treat "instead of" as a conjunction, which would make both its sides true.
    """
    later_tokens = [token for token in all_tokens if token.start >= preposition.end and token.head]
    if preposition.dep != "conj":
        preposition.dep = "prep"
    is_contrastive = preposition.lemma in ("instead of", "rather than")
    if is_contrastive and later_tokens and (verb := later_tokens[0]).is_verb:
        if _is_ancestor_or_self(verb, preposition):
            preposition.head = verb.head
        verb.head, verb.dep = preposition, "pcomp"
    elif not any(token.head is preposition for token in later_tokens):
        for token in later_tokens:
            if token.dep in ("conj", "pobj") and token.head:
                if token.head.start < preposition.start:
                    if not _is_ancestor_or_self(token, preposition):
                        token.head, token.dep = preposition, "pcomp" if token.is_verb else "pobj"
                    break


def _merge_tokens(span: list[Token], lemma: str, tag: str, all_tokens: list[Token]) -> Token:
    """Extend the span's highest token over the whole span, in place, and return it."""
    roots = [
        token
        for token in span
        if not any(_is_ancestor_or_self(other, token.head) for other in span)
    ]
    merged, last_lemma = roots[-1], span[-1].lemma
    for token in all_tokens:
        if token.head in span and token is not merged:
            token.head = merged
    merged.text = " ".join(token.text for token in span)
    merged.lemma, merged.start, merged.end = lemma, span[0].start, span[-1].end
    if tag:
        merged.tag = tag
    elif span[-1].tag.startswith("NN"):
        merged.tag = span[-1].tag
    elif merged.is_verb and " " in lemma:
        merged.lemma = " ".join([*(token.text for token in span[:-1]), last_lemma])
    if tag == "IN":
        _attach_preposition_object(merged, all_tokens)
    return merged


def _match_listed_multiword(
    tokens: list[Token], index: int, hyphen_offsets: set[int], multiwords: _MultiwordIndex
) -> _MultiwordMatch | None:
    """Match the longest expression of `multiwords` that starts at `tokens[index]`."""
    first, second = tokens[index], tokens[index + 1]
    candidates = multiwords.get((first.text, second.text)) or multiwords.get(
        (first.text, second.lemma), []
    )
    for words, lemma, tag in candidates:
        span = tokens[index : index + len(words)]
        if [token.text for token in span[:-1]] != words[:-1] or len(span) < len(words):
            continue
        if words[-1] not in (span[-1].text, span[-1].lemma):
            continue
        # "The man on the side walks" has no sidewalk.
        is_separate = first.dep in _ARGUMENT_DEPS and len(words) == 2 and second.head is not first
        # A gap of three characters is the " - " of pre-tokenized text.
        is_adjacent = second.start - first.end in (0, 1, 3) and span[-1].tag != "TO"
        if (
            (is_adjacent and (tag or not is_separate))
            or first.end in hyphen_offsets
            or span[-1].dep == "prep"
        ):
            return len(words), lemma, tag
    return None


def _match_hyphenated_word(
    tokens: list[Token], index: int, hyphen_offsets: set[int], lexicon: Lexicon
) -> _MultiwordMatch | None:
    """Match "red-haired" or "sky-diver" at `index`, but not "black-and-white" or "dog-bowl"."""
    end = index + 1
    while end < len(tokens) and (
        tokens[end - 1].end in hyphen_offsets or _is_bound_adjective(tokens[end - 1], tokens[end])
    ):
        end += 1
    *leading, last = tokens[index:end]
    if not leading or last.lemma in _COLORS:
        return None
    if last.lemma == "colored" and leading[-1].lemma in _COLORS and len(leading) == 1:
        return 2, leading[0].lemma, "JJ"
    closed_form = "".join(token.text for token in leading) + last.lemma
    if closed_form in get_morphology().word_classes and not last.text.endswith("ed"):
        return end - index, lexicon.get_canonical_form(closed_form, closed_form), ""
    if last.tag.startswith("NN") and last.dep not in ("compound", "amod", "nmod"):
        return None
    is_adjective = last.dep == "amod"
    words = [*(token.text for token in leading), last.text if is_adjective else last.lemma]
    return end - index, "-".join(words), "JJ" if is_adjective else ""


def _is_bound_adjective(first: Token, second: Token) -> bool:
    """Return whether two tokens are one adjective even without a hyphen: "red haired"."""
    return (
        second.text in _BOUND_ADJECTIVES
        and second.dep == "amod"
        and first.tag[:2] in ("JJ", "NN", "CD")
    )


def _is_punctuation(token: Token) -> bool:
    return not (token.lemma.isalnum() or any(map(str.isalnum, token.lemma)))


def _rewrite_indirect_negation(tokens: list[Token], index: int) -> None:
    """Rewrite "no longer", "fewer than 3", "false that" or "zero dogs" at `index`, in place."""
    token, next_token = tokens[index], tokens[index + 1]
    left_context = " ".join(other.text for other in tokens[max(index - 2, 0) : index])
    bigram = f"{left_context.rpartition(' ')[2]} {token.text}"
    if bigram == "no longer" and next_token.is_verb and next_token.head is not token:
        # The "no" becomes a determiner that adds no unit.
        tokens[index - 1].lemma, tokens[index - 1].dep = "a", "det"
        token.lemma, token.dep, token.head = "not", "neg", next_token
    elif bigram in _UPPER_BOUNDS and next_token.tag == "CD":
        next_token.lemma = f"{bigram} {next_token.lemma}"
    elif token.text == "that" and token.dep == "mark":
        if left_context.endswith(_NONFACTIVE_PREDICATES):
            token.lemma = "whether"
    elif token.text == "zero" and token.dep == "nummod" and next_token.tag == "NNS":
        token.lemma, token.dep = "no", "det"


def normalize_tokens(parsed_tokens: list[Token], lexicon: Lexicon) -> list[Token]:
    """Prepare a parse for reading.

    Args:
        parsed_tokens: All tokens of one text, with `head` set. They are modified in place.
        lexicon: The source of multiword expressions.

    Returns:
        The tokens that remain, in text order, with `children` set.
    """
    tokens: list[Token] = []
    hyphen_offsets: set[int] = set()  # of hyphens with no space on either side
    for index, token in enumerate(parsed_tokens):
        if not _is_punctuation(token):
            tokens.append(token)
        elif token.text == "-" and tokens and tokens[-1].end == token.start:
            if index + 1 < len(parsed_tokens) and parsed_tokens[index + 1].start == token.end:
                hyphen_offsets.add(token.start)
    multiwords, index = _build_multiword_index(lexicon), 0
    while index + 1 < len(tokens):
        first, second = tokens[index], tokens[index + 1]
        match = None
        if first.text in _NEGATION_TRIGGERS:
            _rewrite_indirect_negation(tokens, index)
        if (first.text, second.text) in multiwords or (first.text, second.lemma) in multiwords:
            match = _match_listed_multiword(tokens, index, hyphen_offsets, multiwords)
        if not match and (first.end in hyphen_offsets or second.text in _BOUND_ADJECTIVES):
            match = _match_hyphenated_word(tokens, index, hyphen_offsets, lexicon)
        if match:
            length, lemma, tag = match
            span = tokens[index : index + length]
            tokens[index : index + length] = [_merge_tokens(span, lemma, tag, parsed_tokens)]
        index += 1
    remaining_tokens = set(tokens)
    for token in tokens:
        while token.head is not None and token.head not in remaining_tokens:
            token.head = token.head.head
        if token.head is not None:
            token.head.children.append(token)
    return tokens
