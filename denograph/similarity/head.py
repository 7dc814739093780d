"""A trained prediction head, and the JSON file format that stores heads."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from denograph.errors import ModelError
from denograph.similarity.feature_matrix import FeatureMatrix
from denograph.utils.files import stage_output_file

FORMAT_VERSION = 1
# Standardized features are clipped to this magnitude, which bounds the effect of outliers.
MAX_Z_SCORE = 6.0
Matrix = NDArray[np.float32]


def standardize_features(values: Matrix, mean: Sequence[float], scale: Sequence[float]) -> Matrix:
    """Return the z-scores of each column, clipped to `MAX_Z_SCORE`."""
    centered = values - np.asarray(mean, np.float32)
    z_scores = centered / np.asarray(scale, np.float32)
    return np.clip(z_scores, -MAX_Z_SCORE, MAX_Z_SCORE, out=centered)


def _sum_cue_weights(
    cues: Sequence[Sequence[str]], cue_indices: dict[str, int], weights: Matrix
) -> Matrix:
    """Sum the rows of `weights` over each item's cues, ignoring those not in `cue_indices`."""
    rows = np.array([cue_indices.get(cue, -1) for cue in chain.from_iterable(cues)], np.int64)
    item_indices = np.repeat(np.arange(len(cues)), list(map(len, cues)))
    sums = np.zeros((len(cues), weights.shape[1]), np.float32)
    np.add.at(sums, item_indices[rows >= 0], weights[rows[rows >= 0]])
    return sums


class _HeadArrays(NamedTuple):
    cue_indices: dict[str, int]
    cue_weights: Matrix
    hidden: Matrix
    output: Matrix


class Head(msgspec.Struct, dict=True):
    """A network with one ReLU hidden layer. Its inputs are dense features and summed cue weights.

    Attributes:
        task: The name of the `Task` that the head was fitted for.
        encoder: The kind and name of the encoder whose outputs are among the features, if any.
        features: The names of the dense features.
        mean: The mean of each input, for standardization.
        scale: The standard deviation of each input.
        cues: The weights of each cue, one per output.
        hidden: The hidden layer's weights. The last row is the bias.
        output: The output layer's weights. The last row is the bias.
    """

    task: str
    encoder: tuple[str, str] | None
    features: list[str]
    mean: list[float]
    scale: list[float]
    cues: dict[str, list[float]]
    hidden: list[list[float]]
    output: list[list[float]]

    @cached_property
    def _arrays(self) -> _HeadArrays:
        hidden, output = np.array(self.hidden, np.float32), np.array(self.output, np.float32)
        cue_indices = {cue: index for index, cue in enumerate(self.cues)}
        cue_weights = np.array(list(self.cues.values()), np.float32)
        cue_weights = cue_weights.reshape(len(self.cues), output.shape[1])
        return _HeadArrays(cue_indices, cue_weights, hidden, output)

    def __call__(self, features: FeatureMatrix) -> Matrix:
        """Run the network.

        Args:
            features: A matrix that has at least the head's features, in any order.

        Returns:
            One row per item, with a score or with the logit of each label.

        Raises:
            ModelError: `features` lacks a feature that the head needs.
        """
        columns = {name: column for column, name in enumerate(features.names)}
        if missing := [name for name in self.features if name not in columns]:
            raise ModelError(f"the head needs the unknown feature {missing[0]!r}; fit it again")
        cue_indices, cue_weights, hidden, output = self._arrays
        values = features.values[:, [columns[name] for name in self.features]]
        inputs = np.hstack([values, _sum_cue_weights(features.cues, cue_indices, cue_weights)])
        inputs = standardize_features(inputs, self.mean, self.scale)
        activations = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0)
        return np.asarray(activations @ output[:-1] + output[-1])

    def validate_arrays(self) -> None:
        """Raise ValueError unless the shapes are consistent and every scale is positive."""
        _, cue_weights, hidden, output = self._arrays
        input_count = len(self.features) + cue_weights.shape[1]
        input_sizes = {len(self.mean), len(self.scale), len(hidden) - 1, input_count}
        if len(input_sizes) > 1 or hidden.shape[1] != len(output) - 1 or min(self.scale) <= 0:
            raise ValueError("its arrays have inconsistent shapes, or a scale is not positive")


class _HeadsFileHeader(msgspec.Struct):
    format: int


class _HeadsFile(_HeadsFileHeader):
    heads: list[Head]


def _is_heads_file(path: Path) -> bool:
    try:
        return bool(load_heads(path))
    except ModelError:
        return False


def save_heads(
    heads: Sequence[Head], path: str | os.PathLike[str], overwrite: bool = False
) -> None:
    """Write heads to a JSON file, atomically.

    Args:
        heads: The heads to write.
        path: The output file.
        overwrite: Whether to replace an existing file that is not a heads file.

    Raises:
        InputError: `path` holds another type of file, and `overwrite` is false.
    """
    with stage_output_file(Path(path).expanduser(), overwrite, _is_heads_file) as staged_path:
        staged_path.write_bytes(msgspec.json.encode(_HeadsFile(FORMAT_VERSION, list(heads))))


def load_heads(path: str | os.PathLike[str]) -> list[Head]:
    """Read a file that `save_heads` wrote. Raise ModelError if it is unreadable or invalid."""
    try:
        data = Path(path).expanduser().read_bytes()
        if (version := msgspec.json.decode(data, type=_HeadsFileHeader).format) > FORMAT_VERSION:
            raise ModelError(f"{path} has format {version}, which needs a newer denograph")
        heads = msgspec.json.decode(data, type=_HeadsFile).heads
        for head in heads:
            head.validate_arrays()
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    except (msgspec.DecodeError, ValueError, IndexError) as error:
        raise ModelError(f"{path} is not a heads file, or is corrupt: {error}") from error
    return heads
