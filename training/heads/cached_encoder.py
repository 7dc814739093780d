"""A disk cache of an encoder's scores, because scoring takes much longer than fitting."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from denograph.models.pair_scorers import TextPairs, load_pair_scorer

SENTENCE_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
_BATCH_SIZE = 2048


class CachedEncoder:
    """A `PairScorer` that appends its scores to a JSON Lines file in `cache_directory`."""

    def __init__(self, name: str, cache_directory: Path) -> None:
        self._encoder = load_pair_scorer(name)
        self.name, self.kind = name, self._encoder.kind
        cache_directory.mkdir(parents=True, exist_ok=True)
        self._path = cache_directory / f"{name.replace('/', '--')}.jsonl"
        self._path.touch()
        rows = map(json.loads, self._path.read_text().splitlines())
        self._cache = {(first, second): scores for first, second, scores in rows}

    def score_pairs(self, pairs: TextPairs) -> NDArray[np.float32]:
        uncached_pairs = [pair for pair in dict.fromkeys(pairs) if pair not in self._cache]
        for start in tqdm(range(0, len(uncached_pairs), _BATCH_SIZE), desc=self.name, delay=10):
            batch = uncached_pairs[start : start + _BATCH_SIZE]
            scores = dict(zip(batch, self._encoder.score_pairs(batch).tolist(), strict=True))
            self._cache |= scores
            with self._path.open("a") as file:
                file.write("".join(json.dumps([*pair, scores[pair]]) + "\n" for pair in batch))
        return np.array([self._cache[pair] for pair in pairs], np.float32)
