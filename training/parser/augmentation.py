"""Rewrites a parsed sentence in the forms that users type, together with the teacher's tree.

The teacher itself misparses `man wear shirt`, so its labels are projected, and not recomputed.
"""

import random
from collections.abc import Callable
from dataclasses import replace

from training.parser.constructions import CONSTRUCTIONS
from training.parser.trees import Tree, TreeNode, extract_subtree, find_dependents, remove_subtrees

OPTIONAL_DEPS = {"amod", "prep", "advmod", "acl", "advcl", "relcl", "appos", "npadvmod", "nummod"}
ALT_TEXT_SUFFIXES = ["stock photo", "royalty free image", "stock vector illustration", "close up"]
_UNINFLECTED_TAGS = {"NNS": "NN", "VBZ": "VBP", "VBG": "VBP"}


def _inflect_third_person(lemma: str) -> str:
    if lemma == "have":
        return "has"
    if lemma.endswith(("s", "sh", "ch", "x", "z", "o")):
        return lemma + "es"
    return lemma[:-1] + "ies" if lemma[-1] == "y" and lemma[-2] not in "aeiou" else lemma + "s"


def _drop_determiners(tree: Tree) -> Tree:
    determiners = [node for node in tree if node.dep == "det" and node.text.lower() != "no"]
    return remove_subtrees(tree, determiners)


class Augmenter:
    """Random rewrites of trees. A method returns an empty tree if its rewrite does not apply.

    Args:
        lemmatize: Returns the lemma of a word with a Penn Treebank tag.
        noun_like_verbs: Verbs that are also nouns, to substitute for a sentence's verb.
        seed: The seed of all random choices.

    Attributes:
        adds_constructions: Whether `sample_variant` also uses `CONSTRUCTIONS`.
    """

    def __init__(
        self, lemmatize: Callable[[str, str], str], noun_like_verbs: list[str], seed: int
    ) -> None:
        self.adds_constructions = False
        self._lemmatize_word = lemmatize
        self._noun_like_verbs = noun_like_verbs
        self._rng = random.Random(seed)

    def _choose_node(self, nodes: list[TreeNode]) -> TreeNode | None:
        return self._rng.choice(nodes) if nodes else None

    def _drop_modifiers(self, tree: Tree) -> Tree:
        """Remove optional subtrees, each with a probability that is drawn once for the tree."""
        probability = self._rng.random()
        hyphenated = {node.index + side for node in tree if node.tag == "HYPH" for side in (-1, 1)}
        optional = [
            node for node in tree if node.dep in OPTIONAL_DEPS and node.index not in hyphenated
        ]
        return remove_subtrees(
            tree, [node for node in optional if self._rng.random() < probability]
        )

    def _extract_fragment(self, tree: Tree) -> Tree:
        """Extract a noun phrase or a prepositional phrase."""
        root = self._choose_node(
            [node for node in tree if node.dep in ("nsubj", "dobj", "pobj", "prep")]
        )
        return self._drop_modifiers(extract_subtree(tree, root)) if root else []

    def _extract_clause(self, tree: Tree) -> Tree:
        """Extract an active verb with its subject: "a man holding a cup" becomes a sentence."""
        verb = self._choose_node(
            [
                node
                for node in tree
                if node.tag in ("VBG", "VBZ", "VBP") and node.dep[:3] != "aux"
                if self._lemmatize_word(node.text, node.tag) != "be"
            ]
        )
        if verb is None or find_dependents(tree, verb, "neg", "auxpass"):
            return []
        if verb.dep == "acl":
            noun = next(node for node in tree if node.index == verb.head)
            later_siblings = [
                node for node in tree if node.head == noun.index and node.index > verb.index
            ]
            replacements = {
                noun.index: replace(noun, head=verb.index, dep="nsubj"),
                verb.index: replace(verb, head=verb.index),
            }
            tree = [
                replacements.get(node.index, node) for node in remove_subtrees(tree, later_siblings)
            ]
        tree = extract_subtree(tree, verb)
        if not any(node.tag[0] == "N" for node in find_dependents(tree, verb, "nsubj")):
            return []
        return remove_subtrees(
            tree, find_dependents(tree, verb, "aux", "mark", "punct", "cc", "conj")
        )

    def _rewrite_in_simple_present(self, tree: Tree) -> Tree:
        """Captions favour "is climbing", so "climbs" is too rare to outweigh the plural noun."""
        tree = self._extract_clause(tree)
        if not tree:
            return []
        verb = next(node for node in tree if node.dep == "ROOT")
        subject = find_dependents(tree, verb, "nsubj")[0]
        text, tag = self._lemmatize_word(verb.text, verb.tag), "VBP"
        if self._rng.random() < 0.25:
            complements = [node for node in tree if node.head == verb.index < node.index]
            tree = remove_subtrees(tree, complements)
        # With a random verb, only the syntax distinguishes "a ferry docks" from "ferry docks".
        if find_dependents(tree, subject, "det", "nummod") and self._rng.random() < 0.25:
            text = self._rng.choice(self._noun_like_verbs)
        if subject.tag[-1] != "S" and not find_dependents(tree, subject, "conj"):
            text, tag = _inflect_third_person(text), "VBZ"
        tree = [replace(node, text=text, tag=tag) if node is verb else node for node in tree]
        return self._drop_modifiers(tree) if self._rng.random() < 0.6 else tree

    def _extract_verb_phrase(self, tree: Tree) -> Tree:
        """Extract a clause without its subject, usually with the verb in its base form."""
        tree = self._drop_modifiers(self._extract_clause(tree))
        verb = next((node for node in tree if node.dep == "ROOT"), None)
        if verb is None:
            return []
        left_children = [node for node in tree if node.head == verb.index > node.index]
        tree = remove_subtrees(tree, left_children)
        if self._rng.random() < 0.3:
            return tree
        base_form = replace(verb, text=self._lemmatize_word(verb.text, verb.tag), tag="VB")
        return [base_form if node is verb else node for node in tree]

    def _rewrite_as_phrase_text(self, tree: Tree) -> Tree:
        """Imitate the text of a stored phrase, such as `two dog run on beach`."""
        extract = self._rng.choice(
            [self._extract_clause, self._extract_clause, self._extract_verb_phrase]
        )
        tree = _drop_determiners(self._drop_modifiers(extract(tree)))
        return [
            replace(
                node,
                text=self._lemmatize_word(node.text, node.tag),
                tag=_UNINFLECTED_TAGS[node.tag],
            )
            if node.tag == "NNS" or (node.dep == "ROOT" and node.tag in _UNINFLECTED_TAGS)
            else node
            for node in tree
        ]

    def _concatenate_trees(self, first: Tree, separator: str, second: Tree) -> Tree:
        """Join two trees by punctuation, as two sentences or as `title : sentence`."""
        first = [node for node in first if node.tag != "."]
        roots = [node.index for node in first if node.dep == "ROOT"]
        if not roots or not second:
            return []
        offset = first[-1].index + 2
        first[-1] = replace(first[-1], space=separator != "." or self._rng.random() < 0.3)
        tag = "." if separator == "." else ":"
        return [
            *first,
            TreeNode(offset - 1, separator, tag, roots[-1], "punct"),
            *(replace(node, index=node.index + offset, head=node.head + offset) for node in second),
        ]

    def _rewrite_as_alt_text(self, tree: Tree, other_tree: Tree) -> Tree:
        """Add a title from `other_tree`, or a suffix such as "stock photo"."""
        separator = self._rng.choice([":", "-", "|", "--"])
        if self._rng.random() < 0.7:
            return self._concatenate_trees(self._extract_fragment(other_tree), separator, tree)
        words = self._rng.choice(ALT_TEXT_SUFFIXES).split()
        head = len(words) - 1
        suffix = [
            TreeNode(index, word, "NN", head, "ROOT" if index == head else "compound")
            for index, word in enumerate(words)
        ]
        return self._concatenate_trees(tree, separator, suffix)

    def sample_variant(self, tree: Tree, other_tree: Tree) -> Tree:
        """Apply one random rewrite, to train on in addition to the sentence itself.

        Args:
            tree: The sentence to rewrite.
            other_tree: Another sentence, for the rewrites that join two.

        Returns:
            The variant, which is often empty.
        """
        draw = self._rng.random()
        if draw < 0.04:
            first, second = self._drop_modifiers(tree), self._drop_modifiers(other_tree)
            return self._concatenate_trees(first, ".", second)
        if draw < 0.06:
            return self._rewrite_as_alt_text(tree, other_tree)
        if draw > 0.8 and self.adds_constructions:
            simplify = self._rewrite_in_simple_present if draw > 0.88 else self._drop_modifiers
            source = simplify(tree)
            constructions = self._rng.sample(CONSTRUCTIONS, 3)
            variants = (construction(source, self._rng) for construction in constructions)
            return next(filter(None, variants), [])
        rewrites = [
            *[self._rewrite_in_simple_present] * 2,
            *[self._rewrite_as_phrase_text] * 2,
            self._extract_verb_phrase,
            self._extract_fragment,
            self._drop_modifiers,
        ]
        return self._rng.choice(rewrites)(tree) if draw < 0.65 else []

    def simulate_reader_input(self, tree: Tree) -> Tree:
        """Usually lower-case the tree and drop its final period, as the reader does.

        Occasionally the determiners are dropped too.
        """
        if self._rng.random() < 0.07:
            tree = _drop_determiners(tree)
        if self._rng.random() < 0.08 or not tree:
            return tree
        if len(tree) > 1 and tree[-1].tag == ".":
            tree = tree[:-1]
        return [
            TreeNode(node.index, node.text.lower(), node.tag, node.head, node.dep, node.space)
            for node in tree
        ]
