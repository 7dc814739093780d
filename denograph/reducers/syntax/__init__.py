"""A recursive descent over a dependency tree, which adds its units and links to a builder.

The `read_*` functions share these parameters:

- `builder`: the `ReadingBuilder` to add to. A unit is an index in its `units`.
- a `Token`: the head of the subtree to read, with a Penn Treebank tag and a ClearNLP relation.
- `factual`: whether the subtree describes what is in the photo. If not, its labels get a
  lower-case class.

The modules call each other recursively, so they import modules and not names.
"""
