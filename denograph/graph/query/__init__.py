"""Queries over a `PhraseIndex`."""
