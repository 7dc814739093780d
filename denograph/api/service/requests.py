"""The models that validate requests. No parameter names a file, a network address or a model.

The `*Parameters` classes describe query strings, and OpenAPI lists only their fields. The names of
the body and form models appear in openapi.json, so they are public.
"""

from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)
from pydantic.json_schema import SkipJsonSchema

from denograph.api.service import limits
from denograph.api.service.errors import format_validation_errors
from denograph.errors import InputError
from denograph.generators.concepts.inputs import MAX_CONCEPT_CHARACTERS, MAX_CONCEPTS
from denograph.graph.audit.selection import NEGATION_NOTE
from denograph.reducers.phrase import KINDS, Phrase
from denograph.reducers.reduction import RULES
from denograph.similarity import MEASURES
from denograph.similarity.items import MAX_CHARACTERS, MAX_PREMISES


def _make_text_field(example: str, description: str, max_length: int) -> Any:
    return Field(min_length=1, max_length=max_length, examples=[example], description=description)


def _make_choice_field(choices: tuple[str, ...]) -> Any:
    """Only document `choices`. The library validates them, ignoring case, and lists them."""
    return Field(max_length=20, json_schema_extra={"enum": list(choices)})


def _validate_phrase_length(text: str) -> str:
    """A key has a higher limit, because it is about twice as long as its text."""
    if len(text) > limits.MAX_PHRASE_CHARACTERS:
        is_key = Phrase.is_key(text)
        max_length = limits.MAX_KEY_CHARACTERS if is_key else limits.MAX_PHRASE_CHARACTERS
        if len(text) > max_length:
            raise ValueError(f"String should have at most {max_length} characters")
    return text


PhraseText = Annotated[
    str,
    Field(
        min_length=1,
        examples=["dog run"],
        description="Any text, or a phrase's key.",
        json_schema_extra={"maxLength": limits.MAX_PHRASE_CHARACTERS},
    ),
    AfterValidator(_validate_phrase_length),
]
SecondPhraseText = Annotated[PhraseText, Field(examples=["on beach"])]
SentenceText = Annotated[
    str, _make_text_field("A poodle runs on a beach.", "A sentence.", MAX_CHARACTERS)
]
SecondSentenceText = Annotated[SentenceText, Field(examples=["An animal is running."])]
PhraseKind = Annotated[str, _make_choice_field(KINDS)]
MinImages = Annotated[int, Field(ge=1, le=10**9, description="Omits phrases with fewer images.")]
ImageId = Annotated[str, Field(min_length=1, examples=["1000092795.jpg"])]
SelectionText = Annotated[str, Field(max_length=limits.MAX_KEY_CHARACTERS)]
_SELECTION_SYNTAX = (
    f"Phrases and `attribute=value`, combined with and, or, not and parentheses. {NEGATION_NOTE}"
)


class QueryParameters(BaseModel):
    """The base of all request models. It rejects unknown parameters."""

    model_config = ConfigDict(extra="forbid")

    def get_phrases(self) -> list[str]:
        """Return the parameter values that are resolved to phrases, and so may need the parser."""
        return []


class SliceParameters(QueryParameters):
    slice: SelectionText = Field(
        "", examples=[""], description=f"Restricts the graph to these images. {_SELECTION_SYNTAX}"
    )


class PageParameters(QueryParameters):
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(20, ge=1, le=limits.MAX_PAGE_SIZE)


class RankedPageParameters(QueryParameters):
    offset: int = Field(0, ge=0, le=limits.MAX_RANKED_OFFSET)
    limit: int = Field(10, ge=1, le=limits.MAX_RANKED_OFFSET // 10)


class PhraseParameters(QueryParameters):
    phrase: PhraseText

    def get_phrases(self) -> list[str]:
        return [self.phrase]


class PairParameters(QueryParameters):
    a: PhraseText
    b: SecondPhraseText

    def get_phrases(self) -> list[str]:
        return [self.a, self.b]


class ConditionalParameters(QueryParameters):
    a: SecondPhraseText
    given: PhraseText

    def get_phrases(self) -> list[str]:
        return [self.a, self.given]


class ImageOrderParameters(QueryParameters):
    photos_first: bool = Field(
        False, description="Lists images that have a photo first. The default order is by id."
    )


class PhraseSearchParameters(PageParameters):
    q: str = Field("", max_length=limits.MAX_PHRASE_CHARACTERS, examples=["dog beach"])
    kind: PhraseKind | None = None
    min_images: MinImages | None = None


class CompletionParameters(QueryParameters):
    q: Annotated[
        str, _make_text_field("dog ru", "The prefix to complete.", limits.MAX_PHRASE_CHARACTERS)
    ]
    limit: int = Field(10, ge=1, le=100)


class PhraseViewParameters(ImageOrderParameters, PhraseParameters):
    kind: PhraseKind | None = Field(
        None, description="Disambiguates a text such as `wave`, which is a noun or a verb."
    )
    limit: int = Field(
        10, ge=1, le=limits.MAX_PAGE_SIZE, description="The page size of children and of images."
    )


class ChildrenParameters(PageParameters, PhraseParameters):
    rule: Annotated[str, _make_choice_field(RULES)] | None = None


class DenotationParameters(ImageOrderParameters, PageParameters, PhraseParameters):
    pass


class OverlapParameters(ImageOrderParameters, PageParameters, PairParameters):
    part: Literal["both", "a", "b"] = Field(
        "both", description="`a` or `b` lists the images that only that phrase describes."
    )


class NeighbourhoodParameters(PhraseParameters):
    up: int = Field(2, ge=0, le=limits.MAX_NEIGHBOURHOOD_LEVELS)
    down: int = Field(1, ge=0, le=limits.MAX_NEIGHBOURHOOD_LEVELS)
    limit: int = Field(
        10, ge=1, le=limits.MAX_PAGE_SIZE, description="The maximum number of children per phrase."
    )


class HierarchyParameters(PhraseParameters):
    open: str = Field(
        "", max_length=2000, description="The ids of the children to expand, separated by commas."
    )
    more: str = Field(
        "", max_length=2000, description="`ID:ROWS` for each group to enlarge, separated by commas."
    )
    width: int = Field(
        900, ge=200, le=10_000, description="The width in pixels that groups wrap to, if possible."
    )


class RelatedParameters(RankedPageParameters, PhraseParameters):
    kind: PhraseKind | None = None
    min_images: MinImages | None = None
    raw: bool = Field(False, description="Keeps restatements of the phrase, and ranks all kinds.")
    measure: Annotated[str, _make_choice_field(MEASURES)] = "npmi"


class SelectParameters(ImageOrderParameters, PageParameters):
    q: SelectionText = Field(examples=["dog and not beach"], description=_SELECTION_SYNTAX)


class CompareParameters(QueryParameters):
    a: SelectionText = Field(examples=["woman"], description=_SELECTION_SYNTAX)
    b: SelectionText = Field("", examples=["man"], description="Defaults to all other images.")
    limit: int = Field(
        15, ge=1, le=limits.MAX_DIFFERENCES, description="The maximum number of rows per side."
    )
    kind: PhraseKind | None = None
    min_images: MinImages | None = None
    fdr: float = Field(0.05, gt=0, le=1, description="The false discovery rate.")


class ReduceParameters(QueryParameters):
    text: SentenceText
    offset: int = Field(0, ge=0, le=limits.MAX_RANKED_OFFSET)
    limit: int = Field(60, ge=1, le=limits.MAX_RANKED_OFFSET)

    def get_phrases(self) -> list[str]:
        return [self.text]


class ImageParameters(QueryParameters):
    id: ImageId


class PhotoParameters(ImageParameters):
    size: int = Field(
        1024, ge=16, le=limits.MAX_PHOTO_SIDE, description="The maximum side length in pixels."
    )


class _SearchParameters(RankedPageParameters):
    # A form cannot express null, so the schema omits it.
    find: Literal["captions", "photos"] | SkipJsonSchema[None] = None
    within: PhraseText | SkipJsonSchema[None] = Field(
        None, description="Restricts the search to the images that this phrase describes."
    )


class TextSearchParameters(_SearchParameters):
    text: SentenceText


class PhotoSearch(_SearchParameters):
    photo: UploadFile


class OnePhoto(QueryParameters):
    photo: UploadFile


class PhotoWithRoles(OnePhoto):
    roles: str = Field(
        "",
        max_length=4000,
        examples=['{"ARG0": [10, 20, 200, 300], "predicate": "ride"}'],
        description=(
            "A JSON object that maps each role to a box or a list of boxes in pixels, "
            "and optionally `predicate` to a verb."
        ),
    )


class PhotoWithVerb(OnePhoto):
    verb: str = Field(
        "", max_length=100, examples=["ride"], description="By default the verb is predicted."
    )


class _BatchItem(BaseModel):
    """Ignores unknown fields, because clients' rows often have extra ones, such as an id."""

    model_config = ConfigDict(extra="ignore")


class PhrasePair(PairParameters, _BatchItem):
    pass


class ConditionPair(ConditionalParameters, _BatchItem):
    pass


class SentencePair(_BatchItem):
    a: SentenceText
    b: SecondSentenceText


class Argument(_BatchItem):
    """Premises about one scene, and a hypothesis."""

    premises: Annotated[
        list[SentenceText],
        Field(min_length=1, max_length=MAX_PREMISES),
        BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    ] = Field(validation_alias=AliasChoices("premises", "premise"))
    hypothesis: SecondSentenceText


class ConceptSet(_BatchItem):
    concepts: list[Annotated[str, Field(min_length=1, max_length=MAX_CONCEPT_CHARACTERS)]] = Field(
        min_length=1, max_length=MAX_CONCEPTS, examples=[["dog", "frisbee", "catch"]]
    )


def _capture_validation_error(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        return InputError(format_validation_errors(error.errors()))


class _AllowAnyValueInSchema:
    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        invalid_item = {"description": "Any other value gets an error for this item only."}
        return {"anyOf": [handler(schema), invalid_item]}


# A batch item that is validated on its own: an invalid one becomes an `InputError` in the list,
# and the request still succeeds.
type Alone[Item] = Annotated[
    Item, WrapValidator(_capture_validation_error), _AllowAnyValueInSchema()
]


class Pairs[Item](SliceParameters):
    items: list[Alone[Item]] = Field(max_length=limits.MAX_PHRASE_PAIRS)


class Sentences[Item](QueryParameters):
    items: list[Alone[Item]] = Field(max_length=limits.MAX_SENTENCE_ITEMS)
    evidence: bool = Field(
        True, strict=True, description="Includes the evidence, which takes most of the time."
    )


class ConceptSets(QueryParameters):
    items: list[Alone[ConceptSet]] = Field(max_length=limits.MAX_CONCEPT_SETS)
