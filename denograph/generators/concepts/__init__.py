"""Concept-to-text generation, grounded in retrieved captions."""
