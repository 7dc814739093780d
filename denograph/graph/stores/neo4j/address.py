"""The address of a graph in Neo4j: `scheme://user:password@host:port/database?routing#name`."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote

from denograph.errors import InputError
from denograph.graph.stores.protocol import Store

SCHEMES = ("neo4j", "neo4j+s", "neo4j+ssc", "bolt", "bolt+s", "bolt+ssc")
DEFAULT_GRAPH_NAME = "default"
_MAX_PORT = 65_535
# The scheme, and the remainder. One slash is accepted, because `Path` collapses the two.
_ADDRESS_PATTERN = re.compile(
    r"\s*((?:neo4j|bolt)[\w+]*|[a-z][\w+.-]+(?=://))://?(.*)", re.I | re.S
)
# What follows the credentials: the host with its port, the port, database, routing options, name.
_LOCATION_PATTERN = re.compile(
    r"((?:[\w.-]*|\[[\da-fA-F:.]+])(?::(\d{1,5}))?)(?:/([^/?#]*)/?)?(\?[^#]*)?(?:#(.*))?"
)
# An @ in the name, or a password among the routing options.
_MISPLACED_CREDENTIALS_PATTERN = re.compile(r"^[^:]*[#/].*@|[?&](pass|pwd)\w*=[^@]*$", re.I)
_GRAPH_NAME_PATTERN = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Neo4jAddress:
    """A parsed Neo4j address. Neither its `str` nor its `repr` has the password.

    Attributes:
        uri: The scheme, host, port and routing options, as the driver takes them.
        database: The database's name, or None for the user's home database.
        name: The graph's name, or None if the address has none.
        user: The user name in the address, if any.
        password: The password in the address, if any.
    """

    uri: str
    database: str | None
    name: str | None
    user: str | None
    password: str | None = field(repr=False)

    def __str__(self) -> str:
        """Format the address without its credentials."""
        server, separator, routing = self.uri.partition("?")
        database = f"/{self.database}" if self.database else ""
        return f"{server}{database}{separator}{routing}{f'#{self.name}' if self.name else ''}"

    @property
    def server(self) -> str:
        """The address without its credentials and graph name."""
        return str(replace(self, name=None))

    def with_name(self, name: str) -> Neo4jAddress:
        """Return the address of the graph `name` in the same database."""
        return replace(self, name=name)

    @property
    def auth(self) -> tuple[str, str] | None:
        """The user and password from the address or the environment, or None without a password."""
        password = self.password or os.environ.get("NEO4J_PASSWORD")
        user = self.user or os.environ.get("NEO4J_USERNAME") or "neo4j"
        return (user, password) if password else None


def is_neo4j_address(target: object) -> bool:
    """Return whether `target` is a URI, even a malformed one, rather than a file system path."""
    return _ADDRESS_PATTERN.fullmatch(str(target)) is not None


def validate_graph_name(name: str) -> str:
    """Return `name` if it can name a graph in Neo4j.

    Raises:
        InputError: `name` is empty or too long, or has an unsupported character.
    """
    if not _GRAPH_NAME_PATTERN.fullmatch(name):
        raise InputError(
            f"{name!r:.80} cannot name a graph: use at most 64 letters, digits, dots, dashes "
            "and underscores"
        )
    return name


def get_graph_name(store: Store) -> str:
    """Derive a valid Neo4j graph name from a store.

    Args:
        store: Any store.

    Returns:
        The store's name, or else its directory's: `my captions.graph` gives `my-captions`.
    """
    stem = store.name or Path(store.address).resolve().name.removesuffix(".graph")
    return re.sub(r"[^\w.-]+", "-", stem).lstrip(".-")[:64] or DEFAULT_GRAPH_NAME


def _parse_uri(text: str) -> Neo4jAddress:
    """Parse `text` without applying any defaults.

    No error message quotes `text`, because a password may be anywhere in a mistyped address.
    """
    if not (address_match := _ADDRESS_PATTERN.fullmatch(text)):
        raise InputError("a Neo4j address starts with its scheme, as in neo4j://localhost:7687")
    scheme, remainder = address_match.groups()
    if scheme.lower() not in SCHEMES:
        raise InputError(f"{scheme}:// is not a Neo4j scheme. Use one of {', '.join(SCHEMES)}")
    credentials, _, location = remainder.rpartition("@")
    location_match = _LOCATION_PATTERN.fullmatch(location.strip())
    if (
        not location_match
        or int(location_match[2] or 0) > _MAX_PORT
        or _MISPLACED_CREDENTIALS_PATTERN.search(remainder)
    ):
        raise InputError(
            f"a Neo4j address is written {scheme}://user:password@host:port/database#name"
        )
    host, _, database, routing, name = location_match.groups("")
    user, _, password = map(unquote, credentials.partition(":"))
    uri = f"{scheme.lower()}://{host}{routing}"
    return Neo4jAddress(uri, unquote(database) or None, unquote(name) or None, user, password)


def parse_address(target: object = None, name: str | None = None) -> Neo4jAddress:
    """Parse a Neo4j address, and complete it from the environment.

    Args:
        target: The address, as a string or a path. If it is None or has no host, as in
            `neo4j://#flickr`, the server is that of `NEO4J_URI`, or localhost. The default database
            is `NEO4J_DATABASE`.
        name: The graph's name, as an alternative to `#name` in the address.

    Returns:
        The complete address.

    Raises:
        InputError: The address or the name is invalid, or `name` differs from that in the address.
    """
    address = _parse_uri("neo4j://" if target is None else str(target))
    if address.uri.endswith("://"):
        default = _parse_uri(os.environ.get("NEO4J_URI") or f"{address.uri}localhost:7687")
        overrides = {key: value for key, value in vars(address).items() if value and key != "uri"}
        if "+" in address.uri:  # an explicit TLS scheme takes precedence over the default's
            overrides["uri"] = address.uri + default.uri.partition("://")[2]
        address = replace(default, **overrides)
    if name is not None and address.name not in (None, name):
        raise InputError(f"the address names the graph {address.name!r}, but `name` is {name!r}")
    name = address.name if name is None else name
    database = address.database or os.environ.get("NEO4J_DATABASE") or None
    return replace(
        address, database=database, name=None if name is None else validate_graph_name(name)
    )


def parse_optional_address(target: object, name: str | None) -> Neo4jAddress | None:
    """Parse a graph's location, if it is a Neo4j address.

    Args:
        target: A Neo4j address or a directory.
        name: The graph's name in Neo4j, or None.

    Returns:
        The complete address, or None if `target` is a directory.

    Raises:
        InputError: `parse_address` rejects the address, or `name` is given with a directory.
    """
    if is_neo4j_address(target):
        return parse_address(target, name)
    if name is not None:
        raise InputError(f"only a graph in Neo4j has a name, but {target} is a directory")
    return None
