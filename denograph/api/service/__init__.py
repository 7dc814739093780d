"""The HTTP API and the explorer, as one FastAPI app."""

from denograph.api.service.app import create_app

__all__ = ["create_app"]
