"""Graphs in Neo4j: the schema, the store that reads it, and the lifecycle of versions."""
