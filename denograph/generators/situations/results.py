"""The result types of `SituationRecognizer`."""

from dataclasses import dataclass, field, replace
from typing import Any

from denograph.models.boxes import Box, scale_box
from denograph.utils.notebook import HtmlRepr

TOP_FRAME_COUNT = 5


@dataclass(frozen=True)
class RoleFiller:
    """The noun and box that were predicted for one role.

    Attributes:
        noun: The noun, or None if the role is empty.
        score: The estimated probability of that noun, or of the role being empty.
        box: Left, top, right and bottom, or None if the noun was not located. In a `Situation`,
            it is in the pixels of the upright photo.
        id: The noun's id in the space, such as a WordNet synset, or None if it has none.
    """

    noun: str | None
    score: float
    box: Box | None = None
    id: str | None = None

    @property
    def text(self) -> str:
        """The noun, or "∅" for an empty role."""
        return self.noun or "∅"


@dataclass(frozen=True)
class SituationFrame:
    """A verb with its filled roles.

    Attributes:
        verb: The verb.
        score: Its estimated probability, or None if it was given rather than predicted.
        roles: The filler of each of its roles.
    """

    verb: str
    score: float | None
    roles: dict[str, RoleFiller]

    def scale_boxes(self, x_scale: float, y_scale: float) -> SituationFrame:
        """Scale the boxes, and round them to whole pixels.

        Args:
            x_scale: The factor for left and right.
            y_scale: The factor for top and bottom.

        Returns:
            A copy of the frame. A box that rounding makes empty becomes None.
        """

        def scale_filler(filler: RoleFiller) -> RoleFiller:
            box: Any = filler.box and tuple(map(round, scale_box(filler.box, x_scale, y_scale)))
            has_area = box and box[0] < box[2] and box[1] < box[3]
            return replace(filler, box=box if has_area else None)

        roles = {role: scale_filler(filler) for role, filler in self.roles.items()}
        return replace(self, roles=roles)


@dataclass(frozen=True)
class Situation(HtmlRepr):
    """A photo's recognized situation.

    Attributes:
        verb: The verb of the best frame, or None if there is an `error`.
        roles: The roles of the best frame.
        frames: Up to five frames, most probable first. A given verb has only its own.
        photo: The photo's path, or None for an in-memory image.
        width: The upright photo's width, in pixels.
        height: The upright photo's height, in pixels.
        error: Why the photo could not be read or recognized, or None.
    """

    verb: str | None = None
    roles: dict[str, RoleFiller] = field(default_factory=dict)
    frames: list[SituationFrame] = field(default_factory=list)
    photo: str | None = None
    width: int = 0
    height: int = 0
    error: str | None = None

    def get_table_cells(self) -> dict[str, Any]:
        """Return the cells of this situation's row in a notebook table, by column name."""
        other_verbs = [frame.verb for frame in self.frames[1:]]
        return {"photo": self.photo, "verb": self.verb, "roles": self.roles, "or": other_verbs}
