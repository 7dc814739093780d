"""Converts one text to its reading: the parser, lexicon and rules. Independent of any corpus."""
