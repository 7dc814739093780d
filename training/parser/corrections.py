"""Corrects a systematic error of the teacher: a verb parsed as the head of a compound noun."""

from collections.abc import Callable
from dataclasses import replace

from training.parser.trees import Tree, TreeNode

# Nouns that seldom modify another noun, so the next word is their verb: "person skiing".
PERSON_NOUNS = {"man", "men", "woman", "women", "person", "people", "boy", "girl", "guy", "lady"}


def _is_misparsed_verb(tree: Tree, node: TreeNode, can_be_verb: Callable[[str], bool]) -> bool:
    previous = tree[node.index - 1]
    if (
        node.dep != "ROOT"
        or not node.index
        or (previous.dep, previous.head) != ("compound", node.index)
    ):
        return False
    follows_person = previous.text.lower() in PERSON_NOUNS
    has_singular_article = any(
        other.head == node.index and other.text.lower() in ("a", "an") for other in tree
    )
    if node.tag == "NNS":
        return (follows_person or has_singular_article) and can_be_verb(node.text)
    return (
        node.tag == "NN" and follows_person and node.text.endswith("ing") and can_be_verb(node.text)
    )


def correct_compound_verb(tree: Tree, can_be_verb: Callable[[str], bool]) -> Tree:
    """Reparse a compound such as "a dog runs" or "person skiing" as a subject and a verb.

    Args:
        tree: A tree whose indices are its nodes' positions.
        can_be_verb: Returns whether a word is an inflected form of a verb.

    Returns:
        The corrected tree, or `tree` if it does not have this error.
    """
    verb = next((node for node in tree if _is_misparsed_verb(tree, node, can_be_verb)), None)
    if verb is None:
        return tree
    subject_index = verb.index - 1

    def correct_node(node: TreeNode) -> TreeNode:
        if node is verb:
            return replace(node, tag="VBZ" if node.tag == "NNS" else "VBG")
        if node.index == subject_index:
            return replace(node, dep="nsubj")
        return replace(node, head=subject_index) if node.head == verb.index > node.index else node

    return [correct_node(node) for node in tree]
