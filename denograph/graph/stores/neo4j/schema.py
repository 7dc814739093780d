"""The nodes and relationships of a graph in Neo4j.

    (:DenoGraph {name, version})          names the one version that readers use
    (:DenoVersion)                        its manifest, and the progress of its push

    (:DenoPhrase)-[:REDUCES_TO|RELATED_TO]->(:DenoPhrase)
    (:DenoPhrase)-[:DENOTES]->(:DenoImage)-[:HAS_CAPTION]->(:DenoCaption)

    (:DenoWord)  (:DenoPage)              for denograph's internal lookups

Each node's `uid` is its version's `base` plus its row number, so that it needs no search.
"""

from typing import NamedTuple

from msgspec import Struct, field

from denograph.graph.manifest import Manifest

FORMAT_VERSION = 2
# A uid has 53 bits, so that JavaScript clients read it exactly. The others are its version's.
UID_BITS, ROW_NUMBER_BITS = 53, 32
# Neo4j cannot index a string of over 8 kB. A longer one is truncated, and kept in `whole`.
MAX_INDEXED_CHARACTERS = 1000

# The node labels.
PHRASE = "DenoPhrase"
WORD = "DenoWord"
IMAGE = "DenoImage"
CAPTION = "DenoCaption"
PAGE = "DenoPage"
GRAPH = "DenoGraph"
VERSION = "DenoVersion"

# The properties of each label's nodes, besides `uid`, `version` and an image's attributes.
NODE_PROPERTIES = {
    PHRASE: ("id", "text", "whole", "kind", "count", "key"),
    WORD: ("id", "text", "key"),
    IMAGE: ("id", "whole", "file", "attributes"),
    CAPTION: ("position", "text", "reading", "key", "units"),
    PAGE: ("data",),
}
INDEXES = ((PHRASE, "id"), (PHRASE, "text"), (WORD, "id"), (IMAGE, "id"))


class RelationshipType(NamedTuple):
    """The schema of one relationship type.

    Attributes:
        start: The label of the start node.
        end: The label of the end node.
        properties: The names of the relationship's properties.
        group_by: `start` or `end`: the node that consecutive rows share, which a push looks up once
            for each run of rows.
    """

    start: str
    end: str
    properties: tuple[str, ...]
    group_by: str = "start"


RELATIONSHIPS = {
    "HAS_CAPTION": RelationshipType(IMAGE, CAPTION, ()),
    "REDUCES_TO": RelationshipType(PHRASE, PHRASE, ("rule",), group_by="end"),
    "DENOTES": RelationshipType(PHRASE, IMAGE, ("caption",)),
    "RELATED_TO": RelationshipType(PHRASE, PHRASE, ("npmi", "shared", "rank")),
}


class PageExtent(Struct, array_like=True):
    """The location of an array in consecutive pages.

    Attributes:
        page: The number of its first page.
        length: Its number of elements.
        dtype: Its NumPy type string, such as `<i4`.
    """

    page: int
    length: int
    dtype: str


class ImageProperty(Struct, array_like=True):
    """The node property that holds one scalar attribute of the images.

    Attributes:
        key: The property's key, which has only word characters.
        type: `boolean`, `long`, `double` or `string`, as `neo4j-admin` names them.
    """

    key: str
    type: str


class FormatHeader(Struct):
    """The only field that every format of the header has."""

    format: int


class VersionHeader(FormatHeader):
    """The metadata of a version, all of which is computed before any node is written.

    Attributes:
        sizes: The number of nodes of each label, and of relationships of each type.
        spans: The exclusive upper bound of the row numbers, for the labels that may have gaps.
        rules: The rule names that `REDUCES_TO` relationships may have.
        writer: The version of denograph. Another release may split its steps differently, and so
            must not resume this push.
        manifest: The graph's manifest, or None for an exported neighbourhood.
        checksum: The checksum of the graph's tables, or empty for an exported neighbourhood.
        arrays: The extent of each paged array, by name.
        image_properties: The property of each scalar attribute, by the attribute's name. The
            default is that of format 1.
    """

    sizes: dict[str, int]
    spans: dict[str, int]
    rules: list[str]
    writer: str
    manifest: Manifest | None = None
    checksum: str = ""
    arrays: dict[str, PageExtent] = {}
    image_properties: dict[str, ImageProperty] = field(
        default_factory=lambda: {"split": ImageProperty("split", "string")}
    )

    @property
    def node_count(self) -> int:
        """The number of nodes, including the graph node and the version node."""
        return sum(self.sizes[label] for label in NODE_PROPERTIES) + 2

    @property
    def relationship_count(self) -> int:
        """The number of relationships of all types."""
        return sum(self.sizes[type_name] for type_name in RELATIONSHIPS)

    def get_node_numbers(self, label: str) -> range:
        """Return a range that covers the row numbers of all nodes with `label`."""
        start = self.sizes[PHRASE] if label == WORD else 0
        return range(start, start + self.spans.get(label, self.sizes[label]))
