"""Denotation graphs: building, storage, queries, auditing and exports."""
