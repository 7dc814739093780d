"""Lexical knowledge that the reader does not need: inflections, and relations between words."""
