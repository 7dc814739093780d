"""Converts boxes between the pixels of a photo and those of the thumbnail that a model is given."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from denograph.generators.captioning.box_proposals import BoxProposal
from denograph.generators.captioning.roles import Roles, normalize_boxes
from denograph.generators.situations.results import SituationFrame


class BoxScaler(NamedTuple):
    """Scales model inputs down to a thumbnail, and model outputs up to the original photo.

    Attributes:
        original_size: The upright photo's width and height in pixels.
        thumbnail_size: The thumbnail's width and height in pixels.
    """

    original_size: tuple[int, int]
    thumbnail_size: tuple[int, int]

    def _get_upscale_factors(self) -> tuple[float, float]:
        width, height = self.original_size
        thumbnail_width, thumbnail_height = self.thumbnail_size
        return width / thumbnail_width, height / thumbnail_height

    def downscale_roles(self, roles: Roles) -> Roles:
        """Convert the boxes of semantic roles to the thumbnail's pixels.

        Args:
            roles: Roles whose boxes are in the original's pixels.

        Returns:
            The same roles and predicate with scaled boxes.

        Raises:
            InputError: A box is outside the original photo, or is given in fractions.
        """
        return normalize_boxes(roles, *self.original_size).scale_boxes(*self.thumbnail_size)

    def upscale_proposals(self, proposals: Iterable[BoxProposal]) -> list[BoxProposal]:
        """Convert proposed boxes to the original's pixels.

        Args:
            proposals: Proposals whose boxes are in the thumbnail's pixels.

        Returns:
            The proposals, with coordinates rounded and capped at the original's width and height.
        """
        factors = np.tile(self._get_upscale_factors(), 2)
        max_coordinates = self.original_size * 2
        upscaled = []
        for proposal in proposals:
            box = np.minimum(np.round(factors * proposal.box), max_coordinates)
            upscaled.append(proposal._replace(box=tuple(box.tolist())))
        return upscaled

    def upscale_frames(self, frames: Iterable[SituationFrame]) -> list[SituationFrame]:
        """Convert the boxes of situation frames to the original's pixels.

        Args:
            frames: Frames whose boxes are in the thumbnail's pixels.

        Returns:
            The frames, with coordinates rounded to integers.
        """
        return [frame.scale_boxes(*self._get_upscale_factors()) for frame in frames]
