"""Corpus auditing: selections of images, statistical comparisons, and unknown nouns."""
