"""Vector indexes of a graph's captions and photos, and nearest-neighbour search in them."""

from denograph.retrieval.indexing import IndexSummary, index
from denograph.retrieval.searcher import Searcher, SearchHit

__all__ = ["IndexSummary", "SearchHit", "Searcher", "index"]
