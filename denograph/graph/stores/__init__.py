"""Storage backends for a graph. A store answers batch lookups, and has no query logic."""
