"""Validates decoding options and dispatches on them, without importing torch."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from denograph.errors import InputError
from denograph.generators.captioning.inputs import Scene

if TYPE_CHECKING:
    from denograph.generators.captioning.model import CaptionModel

DECODINGS = ("sample", "greedy", "beam")
DEFAULT_BEAM_WIDTH = 20
MAX_BEAM_WIDTH = 200


class CaptionDecoder:
    """A decoding strategy for trained captioners.

    Args:
        decoding: One of `DECODINGS`. The default is "greedy" for ReCAP, because self-critical
            training optimizes that, and "beam" for Show and Tell.
        beam: The beam width, from 1 to `MAX_BEAM_WIDTH`. Implies `decoding="beam"`.
        seed: The random seed for sampling.

    Raises:
        InputError: `decoding` is unknown, or `beam` is out of range or conflicts with it.
    """

    def __init__(self, decoding: str | None = None, beam: int | None = None, seed: int = 0) -> None:
        default_strategy = None if beam is None else "beam"
        self._strategy = str(decoding).lower() if decoding else default_strategy
        if self._strategy not in (None, *DECODINGS):
            raise InputError(f"`decoding` must be one of {', '.join(DECODINGS)}, not {decoding!r}")
        if beam is not None and self._strategy != "beam":
            raise InputError(f"`beam` applies only to beam search, but `decoding` is {decoding!r}")
        if beam is not None and beam not in range(1, MAX_BEAM_WIDTH + 1):
            raise InputError(f"`beam` must be from 1 to {MAX_BEAM_WIDTH}, not {beam!r}")
        self._beam_width = int(beam or DEFAULT_BEAM_WIDTH)
        self._rng = random.Random(seed)

    def decode_scenes(self, model: CaptionModel, scenes: Sequence[Scene]) -> list[str]:
        """Generate captions with this strategy. Each sampling call advances the random state.

        Args:
            model: The trained captioner.
            scenes: The embedded photos, with their roles.

        Returns:
            One caption per scene.
        """
        strategy = self._strategy or ("greedy" if model.takes_roles else "beam")
        if strategy == "sample":
            return list(model.sample_captions(scenes, self._rng.getrandbits(63)))
        return model.generate_captions(scenes, self._beam_width if strategy == "beam" else 1)
