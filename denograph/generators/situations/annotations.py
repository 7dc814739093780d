"""A photo's situation in SWiG's annotation format."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from denograph.generators.situations.results import SituationFrame
from denograph.metrics.situations import Gold, Guess
from denograph.models.boxes import Box, scale_box

NO_BOX = (-1, -1, -1, -1)
ANNOTATOR_COUNT = 3
_PixelCount = Annotated[int, Meta(gt=0)]


class Annotation(Struct, omit_defaults=True):
    """One entry of a SWiG or imSitu file. imSitu's have no `bb`, `width` or `height`.

    Attributes:
        verb: The photo's verb.
        frames: For each annotator, the noun of each role; "" for an empty role.
        bb: Each role's box in pixels, or `NO_BOX`.
        width: The width in pixels of the photo that `bb` refers to.
        height: Its height.
        verbs: Every verb that the photo's captions use. An extension of SWiG's format.
        others: The annotations of the other verbs, for training. Also an extension.

    Raises:
        ValueError: The frames and `bb` disagree on the roles, or a box is invalid.
    """

    verb: Annotated[str, Meta(min_length=1)]
    frames: Annotated[list[dict[str, str]], Meta(min_length=1)]
    bb: dict[str, tuple[float, float, float, float]] | None = None
    width: _PixelCount | None = None
    height: _PixelCount | None = None
    verbs: list[str] = []
    others: list[Annotation] = []

    def __post_init__(self) -> None:
        roles = self.frames[0].keys()
        for field, by_role in (*(("frames", frame) for frame in self.frames), ("bb", self.bb)):
            if by_role is not None and (mismatched_roles := by_role.keys() ^ roles):
                raise ValueError(
                    f"`{field}` lacks the role {min(mismatched_roles)!r}, "
                    "or has it although the first frame does not"
                )
        if self.bb is not None and not (self.width and self.height):
            raise ValueError("`bb` needs the photo's `width` and `height`")
        for role in roles:
            self._validate_box(role)

    def _validate_box(self, role: str) -> None:
        if not (box := self.get_box(role)):
            return
        left, top, right, bottom = self.normalize_box(box)
        # SWiG's boxes are means of three annotations, and some extend beyond their photo.
        if not (-0.1 <= left <= right <= 1.1 and -0.1 <= top <= bottom <= 1.1):
            raise ValueError(
                f"`bb.{role}` is not left, top, right and bottom "
                f"within {self.width} by {self.height} pixels"
            )

    def get_box(self, role: str) -> Box | None:
        """Return the role's box in pixels, or None if it has none."""
        return self.bb[role] if self.bb and self.bb[role] != NO_BOX else None

    def normalize_box(self, box: Box) -> Box:
        """Convert `box` from pixels to fractions of `width` and `height`."""
        return scale_box(box, 1 / (self.width or 1), 1 / (self.height or 1))

    def get_nouns(self, role: str) -> list[str]:
        """Return each annotator's noun for `role`."""
        return [frame[role] for frame in self.frames]

    def to_gold(self) -> Gold:
        """Convert to the reference type of `score_situations`."""
        boxes = None if self.bb is None else {role: self.get_box(role) for role in self.bb}
        return Gold(self.verb, {role: self.get_nouns(role) for role in self.frames[0]}, boxes)

    def build_prediction(self, frame: SituationFrame, verbs: Sequence[str] = ()) -> Guess:
        """Convert a predicted frame to the prediction type of `score_situations`.

        Args:
            frame: The prediction for this annotation's verb. Its boxes are normalized, because
                the photo on disk may have another size than the annotation states.
            verbs: The predicted verbs, most probable first.

        Returns:
            The prediction, with boxes in this annotation's pixels.
        """
        size = self.width or 1, self.height or 1
        boxes = {
            role: filler.box and scale_box(filler.box, *size)
            for role, filler in frame.roles.items()
        }
        return Guess(verbs, _get_noun_ids(frame), boxes)

    def iterate_annotations(self) -> Iterator[Annotation]:
        """Yield this annotation, and then those in `others`."""
        yield self
        yield from self.others


def _get_noun_ids(frame: SituationFrame) -> dict[str, str]:
    return {role: filler.id or filler.noun or "" for role, filler in frame.roles.items()}


def create_annotation(frame: SituationFrame, width: int, height: int) -> Annotation:
    """Convert a frame with boxes in pixels to an annotation on which all annotators agree."""
    boxes = {role: filler.box or NO_BOX for role, filler in frame.roles.items()}
    return Annotation(frame.verb, [_get_noun_ids(frame)] * ANNOTATOR_COUNT, boxes, width, height)
