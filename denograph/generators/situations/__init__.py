"""Grounded situation recognition: a verb, a noun for each role, and a box for each noun."""
