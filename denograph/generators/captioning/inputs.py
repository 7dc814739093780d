"""A captioner's inputs: an embedded photo with its roles, and a training example."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from denograph.generators.captioning.roles import Roles

if TYPE_CHECKING:
    from denograph.models.embedders import Vectors


class Scene(NamedTuple):
    """An embedded photo, with the roles that its caption should express.

    Attributes:
        vectors: The whole photo's vector, followed by one per region of `roles`.
        roles: The regions and predicate. Boxes are fractions of the photo's size.
    """

    vectors: Sequence[Vectors]
    roles: Roles = Roles()

    def keep_photo_only(self) -> Scene:
        """Return a copy without regions or predicate."""
        return Scene(self.vectors[:1])

    def drop_regions(self) -> Scene:
        """Return a copy with only the photo and the predicate."""
        return Scene(self.vectors[:1], Roles(predicate=self.roles.predicate))

    def drop_predicate(self) -> Scene:
        """Return a copy with only the photo and the labelled regions."""
        return Scene(self.vectors, Roles(self.roles.regions))

    def drop_role_labels(self) -> Scene:
        """Return a copy with only the photo and unlabelled regions, and so no predicate."""
        regions = [region._replace(role=None) for region in self.roles.regions]
        return Scene(self.vectors, Roles(regions))


class CaptionExample(NamedTuple):
    """A scene with one reference caption.

    Attributes:
        image: The image's id.
        scene: The model's input.
        text: The reference caption.
    """

    image: str
    scene: Scene
    text: str
