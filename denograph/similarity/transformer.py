"""The comparison features as a scikit-learn transformer."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from denograph.errors import InputError
from denograph.graph.graph import Graph
from denograph.models.pair_scorers import load_pair_scorer
from denograph.similarity.extractor import FeatureExtractor
from denograph.similarity.feature_matrix import FeatureMatrix
from denograph.similarity.features import DEFAULT_GROUPS, FEATURE_GROUPS
from denograph.similarity.items import MAX_PREMISES, validate_items
from denograph.utils.iterables import collect_items


class PairFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A stateless transformer from `(premises, hypothesis)` pairs to numeric features.

    Args:
        graph: The graph that supplies counts and context vectors.
        groups: The feature groups to compute. Beside the defaults there are "lin", "weeds",
            "clarke", "balanced" and "product".
        symmetric: Whether to compare two texts in both directions, and return each feature's
            minimum and maximum. Otherwise features measure how the premises cover the hypothesis.
        encoder: The hub name or directory of a sentence encoder or an NLI model, whose outputs
            become additional features.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        groups: Iterable[str] = DEFAULT_GROUPS,
        symmetric: bool = False,
        encoder: Any = None,
    ) -> None:
        self.graph, self.symmetric, self.encoder = graph, symmetric, encoder
        # scikit-learn's `clone` requires that any reusable argument is stored unchanged.
        self.groups = tuple(groups) if isinstance(groups, Iterator) else groups

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_extractor_cache"}

    def _get_extractor(self) -> FeatureExtractor:
        """Return the cached extractor, or a new one if `graph` or `encoder` has changed."""
        extractor: FeatureExtractor
        cache_key, extractor = vars(self).get("_extractor_cache", (None, None))
        if cache_key != (self.graph, self.encoder):
            encoder = self.encoder and load_pair_scorer(self.encoder)
            extractor = FeatureExtractor(self.graph, encoder)
            self._extractor_cache = (self.graph, self.encoder), extractor
        return extractor

    def _extract_features(self, pairs: Iterable[object]) -> FeatureMatrix:
        groups = collect_items(self.groups, "groups")
        if not groups or not set(groups) <= set(FEATURE_GROUPS):
            raise InputError(
                f"`groups` must be one or more of {', '.join(FEATURE_GROUPS)}, not {groups!r:.60}"
            )
        extractor = self._get_extractor()
        if not (items := validate_items(pairs, 1 if self.symmetric else MAX_PREMISES)):
            raise InputError("`X` is empty; pass at least one pair")
        direction = "symmetric" if self.symmetric else "forward"
        return extractor.extract_features(direction, groups, items)

    def fit(self, X: Iterable[object], y: object = None) -> Self:
        """Do nothing, because the transformer is stateless.

        Args:
            X: Ignored.
            y: Ignored.

        Returns:
            This transformer.
        """
        return self

    def transform(self, X: Iterable[object]) -> NDArray[np.float32]:
        """Compute the features of each pair.

        Args:
            X: `(premises, hypothesis)` pairs, or pairs of texts if `symmetric` is true.

        Returns:
            An array of shape (pairs, features).

        Raises:
            InputError: `X` is empty or has an invalid pair, or `graph` or `groups` is invalid.
            ModelError: `encoder` cannot be loaded.
        """
        return self._extract_features(X).values

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of the columns of `transform`.

        Args:
            input_features: Ignored.

        Returns:
            Names of the form "group: name".
        """
        return np.array(self._extract_features([("dog", "dog")]).names, object)
