"""The routes, with one module for each section of the API docs. Their docstrings are public."""
