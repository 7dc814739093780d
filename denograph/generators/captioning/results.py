"""The result types of `Captioner`."""

from dataclasses import dataclass, field

from denograph.reducers.phrase import Phrase
from denograph.utils.notebook import HtmlRepr


@dataclass(frozen=True)
class PhraseVote:
    """A phrase of a generated caption, with its support among the photo's neighbours.

    Attributes:
        phrase: The phrase, which the caption entails.
        share: Its share of the neighbours' votes, from 0 to 1. It estimates the probability that
            one of the photo's own captions would state the phrase.
    """

    phrase: Phrase
    share: float

    @property
    def text(self) -> str:
        """The phrase's text."""
        return self.phrase.text


@dataclass(frozen=True)
class NeighbourImage:
    """An image of the graph that is near the captioned photo.

    Attributes:
        image: The image's id.
        score: The cosine similarity of the two photos' embeddings.
    """

    image: str
    score: float


@dataclass(frozen=True)
class Caption(HtmlRepr):
    """A generated caption.

    Attributes:
        text: The caption, or "" if the photo is unreadable.
        photo: The photo's path, or None for an in-memory image.
        phrases: Up to six phrases of the caption, with their votes. Empty for a trained model.
        neighbours: The nearest six images of the graph. Empty for a trained model.
        error: Why the photo could not be read, or None.
    """

    text: str
    photo: str | None = None
    phrases: list[PhraseVote] = field(default_factory=list)
    neighbours: list[NeighbourImage] = field(default_factory=list)
    error: str | None = None
