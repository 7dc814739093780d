"""Batched photo processing that logs an unreadable photo and continues with the rest."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tqdm import tqdm

from denograph.errors import InputError
from denograph.graph.arguments import resolve_disable_progress
from denograph.retrieval.photos import Photo, read_photo

_BATCH_SIZE = 64


def get_photo_path(photo: Photo) -> str | None:
    """Return the photo's path as a string, or None for an in-memory image."""
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def process_photos[Result](
    photos: Sequence[Photo],
    preprocess: Callable[[Any], Any],
    process_batch: Callable[[dict[int, Any]], Sequence[Result]],
    description: str,
    progress: bool | None,
) -> Iterator[Result | InputError]:
    """Read, preprocess and process `photos` in batches.

    Args:
        photos: Paths or PIL images.
        preprocess: Converts one PIL image to a small model input, so that no batch holds
            full-size images.
        process_batch: Takes the inputs by their index in `photos`, and returns a result for each.
        description: The label of the progress bar.
        progress: Whether to show a progress bar. A single batch never has one.

    Yields:
        For each photo in order, its result or the error that reading it raised.
    """
    disable_progress = resolve_disable_progress(progress) if len(photos) > _BATCH_SIZE else True
    with tqdm(total=len(photos), desc=description, unit=" photos", disable=disable_progress) as bar:
        for start in range(0, len(photos), _BATCH_SIZE):
            indices = range(start, min(start + _BATCH_SIZE, len(photos)))
            inputs, errors = {}, {}
            for index in indices:
                try:
                    inputs[index] = preprocess(read_photo(photos[index]))
                except InputError as error:
                    logging.getLogger("denograph").warning(error)
                    errors[index] = error
            results = iter(process_batch(inputs) if inputs else ())
            yield from (errors[index] if index in errors else next(results) for index in indices)
            bar.update(len(indices))
