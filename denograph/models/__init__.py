"""Model loading, inference and training. The `models` extra is imported on first use."""
