"""A phrase: labelled units joined by roles, in one canonical order.

    `black dog run on beach`      run/V --agent--> dog/N --mod--> black/K
                                    '----on/P----> beach/N

Units are numbered in preorder. Stored phrases are single trees. A query may have several roots,
which may share units ("a man laughs while drinking").
"""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from urllib.parse import quote_plus, unquote_plus

from xxhash import xxh3_64_intdigest

from denograph.errors import InputError
from denograph.reducers import labels as lb
from denograph.reducers.rendering import render_phrase
from denograph.reducers.text import WORD_CACHE_SIZE

# The head's unit index, the role, and the dependent's unit index.
PhraseLink = tuple[int, str, int]
MAX_DEPTH = 60
KINDS = ("S", "VP", "V", "NP", "PP", "MOD")

_KEY_START_PATTERN = re.compile(r"\([^\s()]+/[A-Za-z][ )]")
_KEY_LABEL_PATTERN = re.compile(r"[(:]([^ ()]+/[A-Za-z])")
# The groups are a label, a role, a back-reference, a closing parenthesis, and anything invalid.
_KEY_TOKEN_PATTERN = re.compile(r"\(([^\s()]+/[A-Za-z])|:([^\s()]+)|#(\d+)|(\))|(\S)")


class ComplexityError(InputError):
    """A text or a phrase exceeds a limit on its depth, its size or the steps of a search."""


def hash_text(text: str) -> int:
    """Return the unsigned 64-bit XXH3 hash of a text's UTF-8, with "?" for a lone surrogate."""
    return xxh3_64_intdigest(text.encode(errors="replace"))


def hash_texts(texts: Sequence[str]) -> list[int]:
    """Return `hash_text` of each text, faster than by separate calls."""
    try:
        return list(map(xxh3_64_intdigest, map(str.encode, texts)))
    except UnicodeEncodeError:
        return list(map(hash_text, texts))


def _traverse_preorder(dependents: list[list[tuple[str, int]]], roots: list[int]) -> list[int]:
    order: dict[int, None] = {}
    stack = roots[::-1]
    while stack:
        if (unit := stack.pop()) not in order:
            order[unit] = None
            stack.extend(dependent for _, dependent in reversed(dependents[unit]))
    return list(order)


def _sort_canonically(
    labels: Sequence[str], dependents: list[list[tuple[str, int]]], roots: list[int]
) -> list[int]:
    """Sort each list of `dependents` in place, and return the units under `roots` in preorder."""
    subtree_hashes: dict[int, int] = {}
    # Incoming links distinguish equal subtrees: the dog that wears a shirt from one that does not.
    incoming_links: dict[int, list[str]] = {}
    for head in _traverse_preorder(dependents, roots):
        for role, dependent in dependents[head]:
            incoming_links.setdefault(dependent, []).append(f"{labels[head]} {role}")

    def hash_subtree(unit: int, depth: int) -> int:
        if depth > MAX_DEPTH:
            raise ComplexityError(f"the phrase nests more than {MAX_DEPTH} levels deep")
        if unit not in subtree_hashes:
            links = dependents[unit]
            hashes = {dependent: hash_subtree(dependent, depth + 1) for _, dependent in links}
            links.sort(
                key=lambda link: (lb.get_link_sort_key(link[0], labels[link[1]]), hashes[link[1]])
            )
            parts = [f"{role} {hashes[dependent]}" for role, dependent in links]
            subtree_hashes[unit] = hash_text(
                " ".join([labels[unit], *parts, *sorted(incoming_links.get(unit, ()))])
            )
        return subtree_hashes[unit]

    sorted_roots = sorted(roots, key=lambda root: (labels[root], hash_subtree(root, 0)))
    return _traverse_preorder(dependents, sorted_roots)


@lru_cache(WORD_CACHE_SIZE)
def quote_symbol(symbol: str) -> str:
    """Percent-encode a label or a role for use in a key: `hot dog/N` gives `hot+dog/N`."""
    return quote_plus(symbol, "/", errors="replace")


def format_key(label: str, links: Iterable[tuple[str, str]] = ()) -> str:
    """Format the key of one unit and its subtree.

    >>> format_key("run/V", [("agent", format_key("hot dog/N"))])
    '(run/V :agent (hot+dog/N))'

    Args:
        label: The unit's label.
        links: Each role, with the key of its dependent, in canonical order.

    Returns:
        The key.
    """
    key = f"({quote_symbol(label)}"
    for role, dependent in links:
        key += f" :{quote_symbol(role)} {dependent}"
    return key + ")"


def count_key_units(key: str) -> int:
    """Return the number of units of the phrase with this key, without decoding it."""
    return key.count("(")


def extract_key_labels(key: str) -> list[str]:
    """Extract the labels of a key, much faster than `Phrase.from_key` would.

    >>> extract_key_labels("(run/V :agent (dog/N) :on/P (beach/N))")
    ['run/V', 'dog/N', 'on/P', 'beach/N']

    Args:
        key: A well-formed phrase key.

    Returns:
        The decoded labels of its units and prepositions, in order.
    """
    labels = _KEY_LABEL_PATTERN.findall(key)
    return list(map(unquote_plus, labels)) if "+" in key or "%" in key else labels


class Phrase:
    """An immutable phrase, such as `two dog run on beach`. Phrases with equal keys are equal.

    Get one from `Reading.phrase`, `Graph.phrase` or `Phrase.from_key`. The constructor requires
    canonical order, which `Phrase.from_links` produces.

    Attributes:
        labels: Each unit's word and class, such as `dog/N`, in preorder.
        links: Triples of head, role and dependent. Heads and dependents are indices in `labels`.
    """

    labels: tuple[str, ...]
    links: tuple[PhraseLink, ...]

    def __init__(self, labels: tuple[str, ...], links: tuple[PhraseLink, ...] = ()) -> None:
        vars(self).update(labels=labels, links=links)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}: a Phrase is immutable")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Phrase) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @staticmethod
    def from_links(
        labels: Sequence[str], links: Iterable[PhraseLink], roots: Iterable[int]
    ) -> Phrase:
        """Build a phrase from units and links in any order.

        Args:
            labels: Each unit's label.
            links: Triples of head, role and dependent. Duplicates are ignored.
            roots: The indices of the root units. Units that they do not reach are dropped.

        Returns:
            The phrase, with its units renumbered in canonical order.

        Raises:
            InputError: The links form a cycle, or nest more than 60 levels deep.
        """
        dependents: list[list[tuple[str, int]]] = [[] for _ in labels]
        for head, role, dependent in dict.fromkeys(links):
            dependents[head].append((role, dependent))
        order = _sort_canonically(labels, dependents, sorted(roots))
        new_indices = {unit: index for index, unit in enumerate(order)}
        return Phrase(
            tuple(labels[unit] for unit in order),
            tuple(
                (new_indices[head], role, new_indices[dependent])
                for head in order
                for role, dependent in dependents[head]
            ),
        )

    @staticmethod
    def is_key(text: str) -> bool:
        """Return whether `text` starts like a phrase key. The rest is not validated."""
        return _KEY_START_PATTERN.match(text) is not None

    @staticmethod
    def from_key(key: str) -> Phrase:
        """Decode a key, without the parser.

        >>> Phrase.from_key("(run/V :agent (dog/N) :on/P (beach/N))").text
        'dog run on beach'

        Args:
            key: A value of `Phrase.key`.

        Returns:
            The phrase.

        Raises:
            InputError: The key is malformed, or nests more than 60 levels deep.
        """
        labels: list[str] = []
        links: list[PhraseLink] = []
        roots: list[int] = []
        open_units: list[int] = []
        role = ""  # the role that still needs its dependent
        for label, next_role, reference, closing, _ in _KEY_TOKEN_PATTERN.findall(key):
            if label and bool(role) == bool(open_units):
                if open_units:
                    links.append((open_units[-1], role, len(labels)))
                else:
                    roots.append(len(labels))
                open_units.append(len(labels))
                labels.append(unquote_plus(label))
            elif (
                reference
                and role
                and int(reference) < len(labels)
                and int(reference) not in open_units
            ):
                links.append((open_units[-1], role, int(reference)))
            elif closing and open_units and not role:
                open_units.pop()
            elif not (next_role and open_units and not role and lb.is_role(next_role)):
                break
            role = unquote_plus(next_role)
        else:
            if labels and not open_units:
                return Phrase.from_links(labels, links, set(roots) - {link[2] for link in links})
        raise InputError(f"{key[:60]!r} starts like a phrase key, but is not one")

    @cached_property
    def dependents(self) -> list[list[tuple[str, int]]]:
        """For each unit, the role and the unit index of each of its dependents."""
        dependents: list[list[tuple[str, int]]] = [[] for _ in self.labels]
        for head, role, dependent in self.links:
            dependents[head].append((role, dependent))
        return dependents

    @cached_property
    def roots(self) -> list[int]:
        """The indices of the units that are no unit's dependent. A stored phrase has one."""
        dependents = {dependent for _, _, dependent in self.links}
        return [unit for unit in range(len(self.labels)) if unit not in dependents]

    def get_roles(self, unit: int) -> list[str]:
        """Return the role of each dependent of the unit with this index."""
        return [role for role, _ in self.dependents[unit]]

    @cached_property
    def key(self) -> str:
        """A lossless serialization, such as `(run/V :agent (dog/N))`.

        Every query accepts it instead of a text, and then needs no parser. `#n` refers back to
        unit n, where a unit is shared.
        """
        visited: set[int] = set()

        def format_unit(unit: int) -> str:
            if unit in visited:
                return f"#{unit}"
            visited.add(unit)
            links = [(role, format_unit(dependent)) for role, dependent in self.dependents[unit]]
            return format_key(self.labels[unit], links)

        return " ".join(map(format_unit, self.roots))

    @property
    def id(self) -> str:
        """A 64-bit hash of the key, as 16 hexadecimal digits. It is the same in every graph."""
        return f"{hash_text(self.key):016x}"

    @cached_property
    def text(self) -> str:
        """The lemmatized text, such as `dog run on beach`. Different phrases can share one."""
        return render_phrase(self.labels, self.dependents, self.roots)

    @cached_property
    def kind(self) -> str:
        """The syntactic category: "S" (sentence), "VP", "V", "NP", "PP" or "MOD" (modifier)."""
        verbs = [root for root in self.roots if lb.get_word_class(self.labels[root]) in lb.VERBS]
        if any(lb.AGENT in self.get_roles(verb) for verb in verbs):
            return "S"
        if verbs:
            return "V" if len(self.labels) == 1 else "VP"
        word_class = lb.get_word_class(self.labels[0])
        if word_class == lb.PREPOSITION:
            return "PP"
        return "NP" if word_class in lb.NOUN + lb.ABSENT + lb.LITERAL else "MOD"

    @property
    def is_node(self) -> bool:
        """Whether it describes a photo, and so can be a graph node, unlike `man wear`, `on it`."""
        if any(not lb.has_factual_class(self.labels[root], lb.ROOT_CLASSES) for root in self.roots):
            return False
        return all(self._is_unit_complete(unit) for unit in range(len(self.labels)))

    def _is_unit_complete(self, unit: int) -> bool:
        """Return whether the unit has the dependents that its class requires, and is no literal."""
        word_class = lb.get_word_class(self.labels[unit])
        if word_class == lb.EMPTY_VERB:
            return lb.PATIENT in self.get_roles(unit)
        if word_class in lb.LIGHT_VERB + lb.PREPOSITION:
            return any(role != lb.AGENT for role in self.get_roles(unit))
        return word_class != lb.LITERAL

    def drop_link(self, link: PhraseLink) -> Phrase:
        """Return a new phrase without one of `links`, and without the units that it cuts off."""
        links = (other for other in self.links if other != link)
        return Phrase.from_links(self.labels, links, self.roots)

    def extract_subphrase(self, unit: int) -> Phrase:
        """Return a new phrase of the unit with this index and all its descendants."""
        return Phrase.from_links(self.labels, self.links, [unit])

    def replace_label(self, unit: int, label: str) -> Phrase:
        """Return a new phrase in which the unit with this index has `label`."""
        labels = [*self.labels[:unit], label, *self.labels[unit + 1 :]]
        return Phrase.from_links(labels, self.links, self.roots)

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Phrase {self.kind} {self.text!r}>"
