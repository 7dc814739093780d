"""Constructions that sound readings depend on, but that are too rare in captions to be learned.

Each function rewrites a tree, or returns an empty one if the rewrite does not apply.
"""

from dataclasses import replace
from random import Random

from training.parser.trees import (
    Tree,
    TreeNode,
    collect_subtree_indices,
    find_dependents,
    renumber_nodes,
    splice_nodes,
)


def negate_verb(tree: Tree, rng: Random) -> Tree:
    """Turn "is running" into "isn't running", and "runs" into "never runs" or "does not run"."""
    for node in tree:
        if node.dep in ("aux", "auxpass") and node.text in ("is", "are"):
            text = rng.choice(["not", "not", "n't"])
            negation = TreeNode(-1, text, "RB", node.head, "neg")
            return splice_nodes(tree, node, replace(node, space=text == "not"), negation)
        if node.dep == "ROOT" and node.tag == "VBZ" and rng.random() < 0.3:
            return splice_nodes(tree, node, TreeNode(-1, "never", "RB", node.index, "neg"), node)
        if node.dep == "ROOT" and node.tag == "VBZ" and node.text[-2:] not in ("es", "as", "is"):
            auxiliary = TreeNode(-1, "does", "VBZ", node.index, "aux")
            negation = TreeNode(-2, "not", "RB", node.index, "neg")
            verb = replace(node, text=node.text[:-1], tag="VB")
            return splice_nodes(tree, node, auxiliary, negation, verb)
    return []


def negate_noun(tree: Tree, rng: Random) -> Tree:
    """Turn "a dog" into "no dog", "with" into "without", or "a man" into "nobody"."""
    candidates = [node for node in tree if node.text.lower() in ("a", "an", "with")]
    if not candidates:
        return []
    node = rng.choice(candidates)
    head = next(other for other in tree if other.index == node.head)
    is_bare_subject = head.dep == "nsubj" and len(collect_subtree_indices(tree, [head])) == 2
    if is_bare_subject and rng.random() < 0.5:
        other_nodes = [other for other in tree if other is not node]
        return splice_nodes(other_nodes, head, replace(head, text="nobody", tag="NN"))
    return splice_nodes(tree, node, replace(node, text="no" if node.dep == "det" else "without"))


def make_disjunction(tree: Tree, rng: Random) -> Tree:
    """Turn the first "and" into "or"."""
    conjunction = next((node for node in tree if node.dep == "cc" and node.text == "and"), None)
    return splice_nodes(tree, conjunction, replace(conjunction, text="or")) if conjunction else []


def expand_relative_clause(tree: Tree, rng: Random) -> Tree:
    """Turn "a man holding a cup waves" into "a man who is holding a cup waves"."""
    for verb in tree:
        if (
            verb.dep == "acl"
            and verb.tag in ("VBG", "VBN")
            and min(collect_subtree_indices(tree, [verb])) == verb.index
        ):
            noun = next(node for node in tree if node.index == verb.head)
            text, tag = rng.choice(
                [("who", "WP"), ("who", "WP"), ("that", "WDT"), ("which", "WDT")]
            )
            voice_suffix = "pass" if verb.tag == "VBN" else ""
            pronoun = TreeNode(-1, text, tag, verb.index, "nsubj" + voice_suffix)
            text, tag = ("are", "VBP") if noun.tag == "NNS" else ("is", "VBZ")
            auxiliary = TreeNode(-2, text, tag, verb.index, "aux" + voice_suffix)
            return splice_nodes(tree, verb, pronoun, auxiliary, replace(verb, dep="relcl"))
    return []


def move_particle(tree: Tree, rng: Random) -> Tree:
    """Turn "picks up a shell" into "picks a shell up", or "wears a hat" into "has a hat on"."""
    for verb in tree:
        objects, particles = find_dependents(tree, verb, "dobj"), find_dependents(tree, verb, "prt")
        if not objects or len(object_indices := collect_subtree_indices(tree, objects)) > 4:
            continue
        last = next(node for node in reversed(tree) if node.index in object_indices)
        if particles:
            particle = particles[0]
            if not find_dependents(tree, particle, "prep", "pobj", "advmod", "punct", "cc", "conj"):
                other_nodes = [node for node in tree if node is not particle]
                return splice_nodes(other_nodes, last, replace(last, space=True), particle)
        elif verb.text == "wears":
            rewritten = renumber_nodes(
                [replace(node, text="has") if node is verb else node for node in tree]
            )
            last = rewritten[tree.index(last)]
            particle = TreeNode(-1, "on", "RP", tree.index(verb), "prt")
            return splice_nodes(rewritten, last, replace(last, space=True), particle)
    return []


# A repeated function is sampled more often.
CONSTRUCTIONS = [
    negate_verb,
    negate_noun,
    make_disjunction,
    expand_relative_clause,
    expand_relative_clause,
    move_particle,
]
