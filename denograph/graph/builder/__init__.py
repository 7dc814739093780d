"""Builds a graph from a corpus."""
