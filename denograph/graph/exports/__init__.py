"""Exports a graph, or a neighbourhood in it, to the formats of other tools."""
