"""Readers of caption files and user lexicons."""
