"""Readers of benchmark and training data sets."""
