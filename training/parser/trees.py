"""Dependency trees as lists of immutable nodes, and edits that keep them well-formed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from spacy.tokens import Doc
from spacy.vocab import Vocab


@dataclass(frozen=True)
class TreeNode:
    """One token of a tree.

    Attributes:
        index: Its id. This is its position, until nodes are removed from the tree.
        text: Its text.
        tag: Its Penn Treebank tag.
        head: The `index` of its head. A root is its own head.
        dep: Its dependency relation.
        space: Whether a space follows it.
    """

    index: int
    text: str
    tag: str
    head: int
    dep: str
    space: bool = True


Tree = list[TreeNode]


def convert_doc_to_tree(doc: Doc) -> Tree:
    return [
        TreeNode(token.i, token.text, token.tag_, token.head.i, token.dep_, bool(token.whitespace_))
        for token in doc
    ]


def convert_tree_to_doc(tree: Tree, vocab: Vocab) -> Doc:
    """Return an annotated document. A node whose head was removed becomes a root."""
    positions = {node.index: position for position, node in enumerate(tree)}
    return Doc(
        vocab,
        words=[node.text for node in tree],
        spaces=[node.space for node in tree[:-1]] + [False],
        tags=[node.tag for node in tree],
        heads=[positions.get(node.head, positions[node.index]) for node in tree],
        deps=[node.dep if node.head in positions else "ROOT" for node in tree],
    )


def collect_subtree_indices(tree: Tree, roots: Iterable[TreeNode]) -> set[int]:
    """Return the indices of `roots` and all their descendants."""
    indices = {node.index for node in roots}
    while new_indices := {node.index for node in tree if node.head in indices} - indices:
        indices |= new_indices
    return indices


def remove_subtrees(tree: Tree, roots: Iterable[TreeNode]) -> Tree:
    """Return the tree without `roots` and their descendants."""
    indices = collect_subtree_indices(tree, roots)
    return [node for node in tree if node.index not in indices]


def extract_subtree(tree: Tree, root: TreeNode) -> Tree:
    """Return `root` and its descendants as a tree."""
    indices = collect_subtree_indices(tree, [root])
    return [
        replace(node, head=node.index, dep="ROOT") if node.index == root.index else node
        for node in tree
        if node.index in indices
    ]


def find_dependents(tree: Tree, head: TreeNode, *deps: str) -> list[TreeNode]:
    """Return the children of `head` whose relation is one of `deps`."""
    return [node for node in tree if node.head == head.index and node.dep in deps]


def renumber_nodes(tree: Tree) -> Tree:
    """Return the tree with each node's position as its index."""
    positions = {node.index: position for position, node in enumerate(tree)}
    return [
        replace(
            node, index=positions[node.index], head=positions.get(node.head, positions[node.index])
        )
        for node in tree
    ]


def splice_nodes(tree: Tree, old_node: TreeNode, *new_nodes: TreeNode) -> Tree:
    """Replace `old_node` by `new_nodes`, and renumber. Added nodes need unique negative indices."""
    return renumber_nodes(
        [node for original in tree for node in (new_nodes if original is old_node else [original])]
    )
