"""The response models, for OpenAPI. Routes return plain JSON, which tests validate against these.

The class names, except those of the base classes, appear in openapi.json, so they are public.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from denograph.api.service.errors import ERROR_CODES


def _make_field(example: Any, description: str | None = None) -> Any:
    return Field(examples=[example], description=description)


ImageCount = Annotated[int, _make_field(412, "A number of images.")]
Score = Annotated[float | None, _make_field(0.31, "Null if a phrase describes no image.")]
PhraseId = Annotated[str, _make_field("3f2a9c0d5be17a44", "A 64-bit hash of the key.")]
ImageId = Annotated[str, _make_field("1000092795.jpg")]
CaptionText = Annotated[str, _make_field("A poodle runs on a beach.")]
RuleName = Annotated[str, _make_field("hypernym")]


class ResponseModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Error(ResponseModel):
    code: str = Field(
        examples=["bad_input"], json_schema_extra={"enum": list(ERROR_CODES.values())}
    )
    message: str = _make_field("the text is empty", "The cause, and any command that fixes it.")


class Failure(ResponseModel):
    """A failed request, or a failed item of a batch."""

    error: Error


class GraphResponse(ResponseModel):
    content_id: str = _make_field("8d1f0c6b2a7e4493", "Identifies the graph that answered.")


class Page[Row](ResponseModel):
    items: list[Row]
    total: int | None = _make_field(412, "Null if the list is computed only up to this page.")
    next: int | None = _make_field(
        20, "The next page's offset, or null on the last available page."
    )


class List[Row](Page[Row], GraphResponse):
    pass


class Results[Row](GraphResponse):
    results: list[Row | Failure] = Field(description="One result for each item, in order.")


class Status(GraphResponse):
    status: Literal["ok"]


class Source(ResponseModel):
    """A file that the graph was built from."""

    name: str = _make_field("train.token.gz")
    sha256: str
    source: str = _make_field("train")
    size: int = _make_field(60894, "In bytes.")
    part: str = _make_field("", "Which of its captions the graph has, if not all.")
    image_columns: list[str] = Field(description="The columns that ids were read from.")
    caption_columns: list[str] = Field(description="The columns that captions were read from.")
    splits: list[str] = Field(description="The splits that were included.")


class Facts(GraphResponse):
    """A summary of the graph and of the service's features."""

    version: str = _make_field("0.1.0", "The version of denograph that built the graph.")
    images: ImageCount
    captions: int
    phrases: int
    edges: int
    kinds: dict[str, int] = _make_field(
        {"S": 1200, "NP": 800}, "The number of phrases of each kind."
    )
    sources: list[Source]
    photos: ImageCount
    indexes: list[Literal["captions", "photos"]]
    has_captioner: bool = Field(
        description="Whether a trained captioner is set. Otherwise captions come from the graph."
    )
    roles: list[str] = _make_field(["ARG0", "ARG1"], "The roles that the captioner accepts.")
    has_recognizer: bool = Field(
        description="Whether a trained recognizer is set. Otherwise situations come from the graph."
    )


class Phrase(ResponseModel):
    text: str = _make_field("dog run")
    kind: str = _make_field("S")
    id: PhraseId
    key: str = _make_field("(run/V :agent (dog/N))", "Identifies exactly this phrase in a query.")


class Counted(Phrase):
    """A phrase and the number of images that it describes."""

    count: ImageCount


class Edge(Counted):
    """A parent or a child, and the rule that connects it."""

    rule: RuleName


class Interpretation(Counted):
    read_by: Literal["text", "key", "parser"]
    alternatives: list[Counted] = Field(description="Other phrases with the same text.")


class PhraseResponse(GraphResponse):
    phrase: Interpretation


class ListAbout[Row](Page[Row], PhraseResponse):
    pass


class Support(ResponseModel):
    """A caption and its words that match a phrase."""

    caption: CaptionText
    spans: list[tuple[int, int]] = _make_field(
        [[2, 8], [9, 13]], "Start and end offsets in code points."
    )
    words: list[str] = _make_field(["poodle", "runs"])


class ImageReference(ResponseModel):
    image: ImageId
    has_photo: bool


class Described(Support, ImageReference):
    """An image in a denotation, with its evidence."""


class Compared(ImageReference):
    """An image, with the evidence for each of two phrases."""

    a: Support | None
    b: Support | None


class PhraseView(PhraseResponse):
    parents: list[Edge]
    children: Page[Edge]
    child_counts: dict[str, int] = _make_field({"modifier": 31}, "The number of children by rule.")
    denotation: Page[Described]
    nearest: list[Counted] = Field(description="Suggestions, if the phrase describes no image.")


class Step(ResponseModel):
    """One reduction from a child to a parent."""

    child: PhraseId
    parent: PhraseId
    rule: RuleName


class Neighbourhood(GraphResponse):
    phrases: list[Counted] = Field(description="The first is the queried phrase.")
    edges: list[Step]


class Path(GraphResponse):
    a: Counted
    b: Counted
    meeting: Counted | None = Field(description="The most specific phrase that both reduce to.")
    from_a: list[Edge]
    from_b: list[Edge]


class DrawnPhrase(Counted):
    """A phrase in the hierarchy diagram."""

    has_children: bool
    is_open: bool


class Rectangle(ResponseModel):
    x: float
    y: float
    width: float
    height: float


class Box(Rectangle):
    """A single phrase or a rule's group in the hierarchy diagram."""

    id: str
    rule: RuleName | None = Field(description="A group's rule. Null for a single phrase.")
    parent: PhraseId | None = Field(
        description="The parent of a group of children. Null for other boxes."
    )
    phrases: list[DrawnPhrase]
    hidden: int = Field(description="The number of the group's phrases that are not shown.")


class Link(ResponseModel):
    """A curve in the hierarchy diagram."""

    rule: RuleName | None = Field(
        description="Null for a link to a group, whose header shows the rule."
    )
    points: list[tuple[float, float]] = Field(
        description="A cubic spline that starts at the parent."
    )
    label: tuple[float, float] | None


class Hierarchy(GraphResponse):
    width: float
    height: float
    row_height: float
    most_rows: int = Field(description="The maximum number of rows in a group of children.")
    boxes: list[Box] = Field(description="The first is the queried phrase.")
    shelves: list[Rectangle] = Field(description="The panels, each around one phrase's groups.")
    links: list[Link]
    edges: list[Step]
    is_full: bool = Field(description="Whether the phrase limit truncated the diagram.")


class Reduction(Phrase):
    rule: RuleName
    source: PhraseId


class CountedReduction(Reduction):
    count: ImageCount


class Reductions(List[CountedReduction]):
    phrase: Counted


class Related(Counted):
    """A phrase and its association with the queried one."""

    shared: ImageCount
    score: Score


class Association[Row](ResponseModel):
    a: Row
    b: Row
    shared: ImageCount
    images: ImageCount
    npmi: Score
    a_given_b: Score
    b_given_a: Score


class Npmi(Association[Interpretation], GraphResponse):
    pass


class Conditional[Row](ResponseModel):
    a: Row
    given: Row
    shared: ImageCount
    probability: Score


class Probability(Conditional[Interpretation], GraphResponse):
    pass


class Estimate(Conditional[list[Counted]], GraphResponse):
    images: ImageCount
    is_exact: bool
    left_out: list[str]


class Image(ImageReference):
    file: str | None = _make_field(
        "1000092795.jpg", "The photo's file name, if the corpus has one."
    )
    attributes: dict[str, Any] = _make_field({"split": "train"})
    captions: list[CaptionText]


class OneImage(Image, GraphResponse):
    pass


class Hit(ImageReference):
    caption: CaptionText
    score: float = _make_field(0.83, "The cosine similarity.")
    is_guess: bool = Field(
        description="True if no caption supports the phrase, and the hit is only similar to it."
    )


class PhraseMatch(ResponseModel):
    a: Counted
    b: Counted
    shared: ImageCount
    npmi: Score


class WordMatch(ResponseModel):
    a: str = _make_field("poodle")
    b: str = _make_field("animal")
    relation: str = _make_field("hypernym")


class Evidence(ResponseModel):
    pairs: list[PhraseMatch]
    words: list[WordMatch]
    known: float = _make_field(0.9, "The fraction of short phrases that occur in the graph.")
    unknown: list[str]
    premise: int | None = Field(description="The premise that `chain` or `objection` refers to.")
    chain: list[Reduction]
    denied: Phrase | None
    objection: str | None


class ResultWithEvidence(ResponseModel):
    evidence: Evidence | None


class Inference(ResultWithEvidence):
    label: Literal["entailment", "neutral", "contradiction"]
    probabilities: dict[str, float] = _make_field(
        {"entailment": 1, "neutral": 0, "contradiction": 0}
    )


class Description(ResultWithEvidence):
    """A prediction of approximate entailment."""

    describes: bool
    probability: float = _make_field(0.92)


class Similarity(ResultWithEvidence):
    score: float = _make_field(3.8, "From 0 to 5.")


class Retrieved(ImageReference):
    """A caption that was retrieved to ground a generated sentence."""

    text: CaptionText
    concepts: list[str]
    source: Literal["graph", "index"]


class Generation(ResponseModel):
    text: str = _make_field("A dog catches a frisbee.")
    concepts: list[str] = _make_field(["dog", "frisbee", "catch"])
    captions: list[Retrieved] = Field(description="The captions in the model's prompt.")
    missing: list[str] = Field(description="The concepts that the text does not cover.")


class Vote(Phrase):
    """A phrase that the photo's nearest neighbours support."""

    share: float = _make_field(
        0.6, "The estimated probability that a caption of the photo states it."
    )


class Neighbour(ImageReference):
    score: float = _make_field(0.83, "The cosine similarity.")


class Captioned(GraphResponse):
    """A generated caption."""

    text: CaptionText
    phrases: list[Vote] = Field(description="The evidence. Empty for a trained captioner.")
    neighbours: list[Neighbour]


class Detection(ResponseModel):
    noun: str = _make_field("dog")
    box: list[float] = _make_field([10, 20, 200, 300], "Left, top, right and bottom, in pixels.")
    score: float = _make_field(0.4)


class Boxes(GraphResponse):
    boxes: list[Detection]


class Filler(ResponseModel):
    """The noun and the box of one role."""

    noun: str | None = _make_field("dog", "Null if the role is empty.")
    score: float = _make_field(0.8, "The probability of this noun, or of an empty role.")
    box: list[int] | None = _make_field(
        [10, 20, 200, 300], "Left, top, right and bottom, in pixels."
    )
    id: str | None = _make_field("n02084071", "The noun's id in the imSitu space.")


class Frame(ResponseModel):
    verb: str = _make_field("catch")
    score: float | None = _make_field(0.6, "Null if the request specified the verb.")
    roles: dict[str, Filler]


class Situation(GraphResponse):
    verb: str = _make_field("catch")
    roles: dict[str, Filler]
    frames: list[Frame] = Field(description="The five most probable frames, best first.")
    width: int
    height: int


class Term(ResponseModel):
    text: str = _make_field("dog")
    key: str | None = Field(description="Null for a condition on an attribute.")
    count: ImageCount


class Selection(List[Image]):
    terms: list[Term] = Field(description="The interpretation of each term.")


class Attribute(ResponseModel):
    name: str = _make_field("split")
    values: int = _make_field(3, "The number of distinct values.")
    commonest: dict[str, int] = _make_field(
        {"train": 400, "test": 12}, "The most frequent values, with their image counts."
    )


class Group(ResponseModel):
    """One side of a comparison."""

    name: str = _make_field("woman")
    images: ImageCount


class Example(Support):
    image: ImageId


class Difference(Phrase):
    side: Literal["a", "b"] = Field(description="The side on which it is more frequent.")
    count_a: ImageCount
    count_b: ImageCount
    log_odds: float = _make_field(1.9, "The log odds ratio of a to b.")
    score: float = _make_field(412.5, "G², by which rows are ranked.")
    q: float = _make_field(0.001, "The lowest false discovery rate at which it is significant.")
    restatements: list[Phrase]
    examples: list[Example]


class Comparison(GraphResponse):
    a: Group
    b: Group
    shared: int = _make_field(12, "The number of images in both sides, which are excluded.")
    captions_per_image: int | None = _make_field(
        1, "The captions counted per image, if the sides have different numbers."
    )
    tested: int
    significant: int = _make_field(
        40, "The number of significant phrases, before merging and truncation."
    )
    fdr: float
    rows: list[Difference]


class OwnWord(ResponseModel):
    """An entry of the user lexicon."""

    word: str = _make_field("stent")
    hypernyms: list[str]
    synonyms: list[str]
    not_hypernyms: list[str]
