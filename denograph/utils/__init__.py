"""General-purpose helpers with no domain logic."""
