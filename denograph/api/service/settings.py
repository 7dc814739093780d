"""The service's settings, read from keyword arguments and `DENOGRAPH_` environment variables."""

import re
from pathlib import Path
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from denograph.api.service.errors import format_validation_errors
from denograph.errors import InputError

ENV_PREFIX = "DENOGRAPH_"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_AUTHORITY_PATTERN = re.compile(r"\[([0-9a-f:.]+)\](?::\d*)?|([\w.*-]+)(?::\d*)?|([0-9a-f:]+)")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def parse_host_name(authority: str) -> str | None:
    """Return the lower-case host of `HOST[:PORT]`, or None if `authority` is malformed.

    >>> list(map(parse_host_name, ["Example.org:80", "[::1]:8000", "a@b"]))
    ['example.org', '::1', None]
    """
    match = _AUTHORITY_PATTERN.fullmatch(authority.lower())
    return match[match.lastindex or 0] if match else None


def _split_list(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _normalize_host_pattern(host: str) -> str:
    if not (name := parse_host_name(urlsplit(host).netloc if "://" in host else host)):
        raise ValueError(f"{host!r} is not a host name, such as example.org or *.example.org")
    return f"*{name}" if name.startswith(".") else name


def _normalize_origin(origin: str) -> str:
    parts = urlsplit(origin.lower())
    if parts.scheme not in _DEFAULT_PORTS or not parts.netloc or "*" in parts.netloc:
        raise ValueError(f"{origin!r} is not an origin, such as https://example.org")
    return f"{parts.scheme}://{parts.netloc.removesuffix(_DEFAULT_PORTS[parts.scheme])}"


def _validate_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", secret := token.get_secret_value().strip()):
        raise ValueError("the token must be printable ASCII without spaces")
    return SecretStr(secret)


def _normalize_root_path(path: str) -> str:
    return f"/{urlsplit(path).path.strip('/')}".removesuffix("/")


HostPattern = Annotated[str, AfterValidator(_normalize_host_pattern)]
Origin = Annotated[str, AfterValidator(_normalize_origin)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class ServiceSettings(BaseSettings):
    """The settings. Each field's variable is its upper-case name after `DENOGRAPH_`.

    Attributes:
        host: The address to listen on. Any but a loopback address requires `token`.
        port: The port to listen on. 0 chooses a free one.
        workers: The number of server processes.
        cpu_budget: The CPU seconds that one request may use. None scales with the graph's size.
        client_timeout: The seconds after which a stalled connection is closed.
        access_log: Whether to log each request.
        allowed_hosts: Further patterns for the Host header, in which `*` matches any text.
        allowed_origins: The origins that may send cross-origin requests.
        root_path: The path prefix under which a proxy exposes the service.
        token: The bearer token that clients must send.
        photos: The directory of the images' photos.
        assets: The directory of the graph's indexes, if not the default one.
        encoder: The name or path of an encoder for entailment and similarity.
        generator: The name or path of the concept generator's model, if not the default one.
        captioner: A trained captioner's directory. With None, captions come from the graph.
        recognizer: A trained recognizer's directory. With None, situations come from the graph.
        space: An imSitu space file, for situations from the graph.
    """

    model_config = SettingsConfigDict(env_prefix=ENV_PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    cpu_budget: float | None = Field(None, gt=0)
    client_timeout: float = Field(20, gt=0, allow_inf_nan=False)
    access_log: bool = False
    allowed_hosts: Annotated[list[HostPattern], NoDecode, BeforeValidator(_split_list)] = []
    allowed_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split_list)] = []
    root_path: Annotated[str, AfterValidator(_normalize_root_path)] = ""
    token: Annotated[SecretStr, AfterValidator(_validate_token)] | None = None
    photos: AbsolutePath | None = None
    assets: Path | None = None
    encoder: str | None = None
    generator: str | None = None
    captioner: AbsolutePath | None = None
    recognizer: AbsolutePath | None = None
    space: AbsolutePath | None = None


class ModelSettings(NamedTuple):
    """The fields of `ServiceSettings` that a model process needs."""

    encoder: str | None
    generator: str | None
    captioner: Path | None
    recognizer: Path | None
    space: Path | None


def read_settings(**overrides: Any) -> ServiceSettings:
    """Read the settings from the environment.

    Args:
        **overrides: Fields of `ServiceSettings` that take precedence. None values are ignored.

    Returns:
        The validated settings.

    Raises:
        InputError: A setting is invalid or unknown. The message names its keyword or variable.
    """
    values = {name: value for name, value in overrides.items() if value is not None}
    try:
        return ServiceSettings(**values)
    except ValidationError as error:
        first_error = error.errors()[0]
        name = str(first_error["loc"][0])
        source = name if name in values else ENV_PREFIX + name.upper()
        raise InputError(format_validation_errors([{**first_error, "loc": [source]}])) from None
