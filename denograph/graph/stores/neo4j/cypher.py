"""Every Cypher statement. Only names from the schema are interpolated: values are parameters.

Neo4j reads without locks, so a statement that must act on what it read first sets a property to
itself, which takes the node's lock.
"""

from denograph.graph.stores.neo4j.schema import (
    CAPTION,
    GRAPH,
    IMAGE,
    INDEXES,
    NODE_PROPERTIES,
    PAGE,
    PHRASE,
    RELATIONSHIPS,
    VERSION,
    WORD,
    RelationshipType,
)

PING = "RETURN 1"

_UNIQUE_PROPERTIES = [
    (GRAPH, "name"),
    (VERSION, "version"),
    (VERSION, "base"),
    *((label, "uid") for label in NODE_PROPERTIES),
]
# By label, property, and whether the property is unique.
SCHEMA_STATEMENTS = {
    (label, key, True): (
        f"CREATE CONSTRAINT {label}_{key} IF NOT EXISTS FOR (n:{label}) REQUIRE n.{key} IS UNIQUE"
    )
    for label, key in _UNIQUE_PROPERTIES
} | {
    (label, key, False): f"CREATE INDEX {label}_{key} IF NOT EXISTS FOR (n:{label}) ON (n.{key})"
    for label, key in INDEXES
}
LIST_INDEXES = (
    "SHOW RANGE INDEXES YIELD name, state, entityType, labelsOrTypes, properties, owningConstraint "
    "WHERE entityType = 'NODE' AND size(properties) = 1 "
    "RETURN labelsOrTypes[0], properties[0], owningConstraint IS NOT NULL, name, state"
)
_INDEX_TIMEOUT_SECONDS = 3600
AWAIT_INDEX = f"CALL db.awaitIndex($name, {_INDEX_TIMEOUT_SECONDS})"
# Nodes that a user has modified outlive their version's node, and keep their uids.
FIND_USED_UID = " UNION ALL ".join(
    f"MATCH (n:{label}) WHERE $first <= n.{key} <= $last RETURN n.{key} AS uid LIMIT 1"
    for label, key in _UNIQUE_PROPERTIES
    if key in ("base", "uid")
)

# The stored state 'gone' marks a deleted version whose node a user has modified.
LIST_VERSIONS = (
    f"MATCH (v:{VERSION}) WHERE v.state <> 'gone' "
    "RETURN v.name, v.version, v.base, v.state, v.step, v.header ORDER BY v.name, v.version"
)
GET_STATE = f"MATCH (v:{VERSION} {{version: $version}}) RETURN v.state"


def _build_uid_lookup(label: str, *keys: str) -> str:
    """Build a statement that returns one list of `[uid, *properties]` for the nodes in `$uids`."""
    properties = ", ".join(f"n.{key}" for key in ("uid", *keys))
    return f"UNWIND $uids AS uid MATCH (n:{label} {{uid: uid}}) RETURN collect([{properties}])"


def _build_index_lookup(label: str, key: str, *extra_keys: str) -> str:
    """Build a statement that returns one list of `[uid, untruncated value, *extras]` for `$values`.

    It also returns the version's state, which it reads after the lookup.
    """
    extras = "".join(f", n.{extra_key}" for extra_key in extra_keys)
    return (
        f"UNWIND $values AS value MATCH (n:{label} {{{key}: value}}) WHERE n.version = $version "
        f"WITH collect([n.uid, coalesce(n.whole, value){extras}]) AS matches "
        f"OPTIONAL MATCH (v:{VERSION} {{version: $version}}) RETURN matches, v.state AS state"
    )


# The stored property `whole` holds the full value of a truncated `text` or `id`.
_PHRASE_KEYS = "key", "text", "whole", "kind"
GET_PHRASES = _build_uid_lookup(PHRASE, *_PHRASE_KEYS)
GET_WORDS = _build_uid_lookup(WORD, "key", "text")
GET_IMAGES = _build_uid_lookup(IMAGE, "id", "whole", "file", "attributes")
GET_CAPTIONS = _build_uid_lookup(CAPTION, "text")
GET_READINGS = _build_uid_lookup(CAPTION, "units")
GET_PAGES = _build_uid_lookup(PAGE, "data")
FIND_PHRASES_BY_TEXT = _build_index_lookup(PHRASE, "text")
GET_PHRASES_BY_TEXT = _build_index_lookup(PHRASE, "text", *_PHRASE_KEYS)
FIND_IMAGES_BY_ID = _build_index_lookup(IMAGE, "id")
# A phrase's `whole` is its text, and its id is never truncated.
FIND_PHRASES_BY_ID = " UNION ALL ".join(
    _build_index_lookup(label, "id").replace("coalesce(n.whole, value)", "value")
    for label in (PHRASE, WORD)
)

CREATE_VERSION = (
    f"MERGE (v:{VERSION} {{version: $version}}) ON CREATE SET v.name = $name, v.base = $base, "
    "v.state = 'writing', v.step = 0, v.header = $header"
)
_LOCK_CLAUSE = f"MATCH (v:{VERSION} {{version: $version}}) SET v.step = v.step"
LOCK_VERSION = f"{_LOCK_CLAUSE} RETURN v.state, v.step"
ADVANCE_STEP = f"MATCH (v:{VERSION} {{version: $version}}) SET v.step = $step + 1"
DISCARD_UNFINISHED_VERSION = (
    f"{_LOCK_CLAUSE} WITH v WHERE v.state = 'writing' SET v.state = 'discarded'"
)
_PUBLISH_CLAUSE = (
    f"MERGE (g:{GRAPH} {{name: v.name}}) SET g.version = v.version, v.state = 'current'"
)
PUBLISH_VERSION = f"MATCH (v:{VERSION} {{version: $version}}) {_PUBLISH_CLAUSE}"
DISCARD_PREVIOUS_VERSION = (
    f"MATCH (v:{VERSION} {{name: $name, state: 'current'}}) WHERE v.version <> $version "
    "SET v.state = 'discarded'"
)
UNPUBLISH_GRAPH = f"MATCH (g:{GRAPH} {{name: $name}}) REMOVE g.version"
DISCARD_ALL_VERSIONS = (
    f"MATCH (v:{VERSION} {{name: $name}}) WHERE v.state <> 'gone' SET v.state = 'discarded'"
)
MARK_VERSION_DELETED = f"MATCH (v:{VERSION} {{version: $version}}) SET v.state = 'gone'"


def _format_properties(keys: tuple[str, ...]) -> list[str]:
    """Format map entries that take each property from row `i` of its list parameter."""
    return [f"{key}: ${key}[i]" for key in keys]


def _build_node_creation(label: str) -> str:
    keys = ("uid", *NODE_PROPERTIES[label])
    properties = ", ".join(["version: $version", *_format_properties(keys)])
    return (
        f"UNWIND range(0, size($uid) - 1) AS i CREATE (n:{label} {{{properties}}}) "
        + ("SET n += $properties[i] " if label == IMAGE else "")
        + "RETURN count(*)"
    )


def _build_relationship_creation(type_name: str, relationship: RelationshipType) -> str:
    """Build a statement that matches each of `$group_uids` once, for all rows of its group."""
    entries = ", ".join(_format_properties(relationship.properties))
    properties = f" {{{entries}}}" if entries else ""
    group_by, other = ("start", "end") if relationship.group_by == "start" else ("end", "start")
    nodes = {"start": f"a:{relationship.start}", "end": f"b:{relationship.end}"}
    return (
        f"UNWIND range(0, size($group_uids) - 1) AS run "
        f"MATCH ({nodes[group_by]} {{uid: $group_uids[run]}}) "
        "UNWIND range($group_offsets[run], $group_offsets[run + 1] - 1) AS i "
        f"MATCH ({nodes[other]} {{uid: ${other}[i]}}) "
        f"CREATE (a)-[:{type_name}{properties}]->(b) RETURN count(*)"
    )


# By node label or relationship type.
CREATE_STATEMENTS = {label: _build_node_creation(label) for label in NODE_PROPERTIES} | {
    type_name: _build_relationship_creation(type_name, relationship)
    for type_name, relationship in RELATIONSHIPS.items()
}

_PROPERTY_PREDICATES = {"rule": "IN $rules"}


def _build_managed_relationship_match(type_name: str, relationship: RelationshipType) -> str:
    """Build a clause that matches the relationships that denograph wrote, and not a user's."""
    predicates = "".join(
        f" AND r.{key} {_PROPERTY_PREDICATES.get(key, 'IS NOT NULL')}"
        for key in relationship.properties
    )
    return (
        "UNWIND range($first, $last) AS uid "
        f"MATCH (a:{relationship.start} {{uid: uid}})-[r:{type_name}]->(b) "
        # Without the hint, the planner may scan all relationships of the type for each uid.
        f"USING INDEX a:{relationship.start}(uid) "
        f"WHERE b.version = $version{predicates}"
    )


def _build_unmodified_node_deletion(keys: tuple[str, ...], key_predicate: str = "false") -> str:
    """Build a clause that deletes `n`, unless a user gave it a label, property or relationship.

    A property is denograph's if its `key` is in `keys` or satisfies `key_predicate`.
    """
    return (
        "WHERE size(labels(n)) = 1 AND NOT EXISTS { (n)--() } "
        f"AND all(key IN keys(n) WHERE key IN {list(keys)} OR {key_predicate}) DELETE n"
    )


# By relationship type or node label.
COUNT_STATEMENTS = {
    type_name: f"{_build_managed_relationship_match(type_name, relationship)} RETURN count(r)"
    for type_name, relationship in RELATIONSHIPS.items()
} | {
    label: f"UNWIND range($first, $last) AS uid MATCH (n:{label} {{uid: uid}}) RETURN count(n)"
    for label in NODE_PROPERTIES
}
DELETE_RELATIONSHIPS = {
    type_name: f"{_build_managed_relationship_match(type_name, relationship)} "
    f"AND size(keys(r)) = {len(relationship.properties)} "
    "WITH r LIMIT $limit DELETE r RETURN count(*)"
    for type_name, relationship in RELATIONSHIPS.items()
}
DELETE_NODES = {
    label: f"UNWIND range($first, $last) AS uid MATCH (n:{label} {{uid: uid}}) "
    + _build_unmodified_node_deletion(("uid", "version", *keys))
    for label, keys in NODE_PROPERTIES.items()
    if label != IMAGE
}
GET_IMAGE_ATTRIBUTES = (
    f"UNWIND range($first, $last) AS uid MATCH (n:{IMAGE} {{uid: uid}}) RETURN uid, n.attributes"
)
DELETE_IMAGES = (
    f"UNWIND $images AS image MATCH (n:{IMAGE} {{uid: image.uid}}) "
    + _build_unmodified_node_deletion(
        ("uid", "version", *NODE_PROPERTIES[IMAGE]), "n[key] = image.properties[key]"
    )
)
DELETE_VERSION = f"MATCH (n:{VERSION} {{version: $version}}) " + _build_unmodified_node_deletion(
    ("version", "name", "base", "state", "step", "header")
)
DELETE_GRAPH = f"MATCH (n:{GRAPH} {{name: $name}}) " + _build_unmodified_node_deletion(("name",))


def _build_csv_unescape_statement(label: str, text_keys: set[str]) -> str:
    """Build a statement that removes the apostrophes which escape formulas in the CSV export."""
    assignments = ", ".join(
        f'{value} = CASE WHEN {value} STARTS WITH "\'" THEN substring({value}, 1) ELSE {value} END'
        for value in (f"n.`{key}`" for key in sorted(text_keys))
    )
    return f"MATCH (n:{label}) WHERE n.guarded = true SET {assignments} REMOVE n.guarded"


def build_post_import_statements(escaped_keys: dict[str, set[str]]) -> list[str]:
    """Build the statements that complete and publish a graph after `neo4j-admin database import`.

    Args:
        escaped_keys: By label, the properties of which some value has a leading apostrophe added.
    """
    return [
        *SCHEMA_STATEMENTS.values(),
        *(_build_csv_unescape_statement(label, keys) for label, keys in escaped_keys.items()),
        f"CALL db.awaitIndexes({_INDEX_TIMEOUT_SECONDS})",
        f"MATCH (v:{VERSION} {{state: 'imported'}}) {_PUBLISH_CLAUSE}",
    ]
