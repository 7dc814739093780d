"""Reads and derives data sets, trains generators on them, and reports scores."""
