"""The six rule families of Young et al. (2014), one in each module.

A family's `reduce_phrase` yields the phrases that are one step more general than a phrase. Most
families also annotate a caption's reading with the labels and links that they imply. The
annotations must make each step valid for every caption, so that denotations only grow along edges.
"""
