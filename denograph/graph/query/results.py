"""The result types of queries. Each carries the counts or the evidence that it is based on."""

from dataclasses import dataclass
from functools import cached_property

from denograph.graph.stores.protocol import PhraseRow
from denograph.reducers.phrase import Phrase, PhraseLink
from denograph.reducers.reading import Span
from denograph.utils.notebook import HtmlRepr, highlight_spans


class StoredPhrase(Phrase):
    """A `Phrase` that a graph stores. Its labels and links are decoded only on first access.

    Attributes:
        count: The number of images that it describes in that graph.
    """

    count: int

    def __init__(self, row: PhraseRow) -> None:
        vars(self).update(key=row.key, text=row.text, kind=row.kind, count=row.image_count)

    @cached_property
    def _decoded(self) -> Phrase:
        return Phrase.from_key(self.key)

    @property
    def labels(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._decoded.labels

    @property
    def links(self) -> tuple[PhraseLink, ...]:  # type: ignore[override]
        return self._decoded.links

    def get_table_cells(self) -> dict[str, object]:
        """Return this result's row in a notebook table, by column name."""
        return {"phrase": self.text, "kind": self.kind, "count": self.count}


@dataclass(frozen=True)
class PhraseResult(HtmlRepr):
    """The base class of results about one phrase.

    Attributes:
        phrase: The phrase, which any query accepts.
    """

    phrase: Phrase

    @property
    def text(self) -> str:
        """The phrase's lemmatized text."""
        return self.phrase.text


@dataclass(frozen=True)
class CountedPhrase(PhraseResult):
    """A phrase with the size of its denotation.

    Attributes:
        count: The number of images that the phrase describes.
    """

    count: int


@dataclass(frozen=True)
class Edge(CountedPhrase):
    """A parent or a child of a query.

    Attributes:
        rule: The name of the rule that reduces the child to the parent.
    """

    rule: str


@dataclass(frozen=True)
class RelatedPhrase(CountedPhrase):
    """A phrase in the ranking for a query.

    Attributes:
        shared: The number of images that both the phrase and the query describe.
        score: The value of the ranking's measure, which in `Graph.related` is the nPMI.
    """

    shared: int
    score: float


@dataclass(frozen=True)
class Interpretation(CountedPhrase):
    """The phrase that a query resolves to.

    Attributes:
        read_by: `"text"` if the query is the text of a stored phrase, `"key"` if it is a key or a
            `Phrase`, and `"parser"` if it was parsed.
        alternatives: The other stored phrases that the same text spells or inflects.
    """

    read_by: str
    alternatives: list[CountedPhrase]


@dataclass(frozen=True)
class Association[Side: CountedPhrase](HtmlRepr):
    """The measures of a pair of phrases. All three are NaN if either describes no image.

    Attributes:
        a: The first phrase, with its image count.
        b: The second phrase, with its image count.
        shared: The number of images that both describe.
        images: The number of images in the graph.
        npmi: The normalized pointwise mutual information, from -1 to 1.
        a_given_b: P(a | b).
        b_given_a: P(b | a).
    """

    a: Side
    b: Side
    shared: int
    images: int
    npmi: float
    a_given_b: float
    b_given_a: float


@dataclass(frozen=True)
class Estimate(HtmlRepr):
    """A conditional probability with backoff, from `Graph.estimate`.

    Attributes:
        probability: The estimate of P(a | given), or NaN if the graph has no evidence.
        a: The phrases that were used for `a`: itself, or the subphrases that it backed off to.
        given: The phrases that were used for `given`.
        shared: The numerator: how many of `images` every phrase in `a` describes.
        images: The denominator: the number of images that every phrase in `given` describes.
        is_exact: Whether neither query backed off.
        left_out: The words and links of either query that none of its subphrases covers.
    """

    probability: float
    a: list[CountedPhrase]
    given: list[CountedPhrase]
    shared: int
    images: int
    is_exact: bool
    left_out: list[str]


@dataclass(frozen=True)
class Evidence(HtmlRepr):
    """A caption that entails a phrase, and so puts its image in the phrase's denotation.

    Attributes:
        image: The image's id.
        caption: The caption's text.
        spans: The (start, end) character offsets in `caption` of the words that match the phrase.
    """

    image: str
    caption: str
    spans: list[Span]

    @property
    def words(self) -> list[str]:
        """The text of each span."""
        return [self.caption[start:end] for start, end in self.spans]

    def get_table_cells(self) -> dict[str, object]:
        """Return this result's row in a notebook table, by column name."""
        return {"image": self.image, "caption": highlight_spans(self.caption, self.spans)}
