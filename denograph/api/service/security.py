"""Checks the host, the origin, the token and the body size of a request before any route runs."""

from fnmatch import fnmatchcase
from functools import lru_cache
from hmac import compare_digest

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from denograph.api.service import limits
from denograph.api.service.errors import build_error_response
from denograph.api.service.settings import (
    ENV_PREFIX,
    LOOPBACK_NAMES,
    ServiceSettings,
    parse_host_name,
)

_CONTENT_SECURITY_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_SECURITY_HEADERS = [
    (b"content-security-policy", _CONTENT_SECURITY_POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
# These expose no graph data, and a browser must load the explorer before it can ask for the token.
_PUBLIC_PATHS = {"", "/", "/docs", "/openapi.json", "/v1/health", "/v1/ready"}
_UPLOAD_PATHS = {"/v1/search", "/v1/caption", "/v1/boxes", "/v1/recognize"}
Headers = dict[bytes, bytes]


def get_route_path(scope: Scope) -> str:
    """Return the request's path without the prefix of a mount or a proxy."""
    path: str = scope["path"]
    relative_path = path.removeprefix(scope.get("root_path", ""))
    return relative_path if relative_path[:1] in "/" else path


def _make_body_size_error(max_bytes: int) -> HTTPException:
    return HTTPException(413, f"the body is larger than the limit of {max_bytes:,} bytes")


def _limit_body_size(receive: Receive, max_bytes: int) -> Receive:
    """Wrap `receive` to enforce `max_bytes` on a chunked body, which has no `Content-Length`."""
    byte_count = 0

    async def receive_within_limit() -> Message:
        nonlocal byte_count
        message = await receive()
        byte_count += len(message.get("body", b""))
        if byte_count > max_bytes:
            raise _make_body_size_error(max_bytes)
        return message

    return receive_within_limit


class SecurityMiddleware:
    """Rejects requests that fail a check, and adds security headers to every response."""

    def __init__(self, app: ASGIApp, settings: ServiceSettings) -> None:
        self._app, self._root_path = app, settings.root_path
        self._host_patterns = [*LOOPBACK_NAMES, settings.host.lower(), *settings.allowed_hosts]
        self._allowed_origins = {origin.encode() for origin in settings.allowed_origins}
        self._token = settings.token.get_secret_value().encode() if settings.token else None
        self._is_allowed_host = lru_cache(64)(self._matches_host_pattern)

    def _matches_host_pattern(self, host_header: bytes) -> bool:
        name = parse_host_name(host_header.decode("latin-1"))
        return name is not None and any(
            fnmatchcase(name, pattern) for pattern in self._host_patterns
        )

    def _is_forbidden_origin(self, headers: Headers) -> bool:
        """A cross-origin page cannot read the response, but its request would still cost CPU."""
        origin, fetch_site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
        if origin is None:
            is_navigation = headers.get(b"sec-fetch-mode") == b"navigate"
            return fetch_site in (b"cross-site", b"same-site") and not is_navigation
        if fetch_site == b"same-origin" or origin.partition(b"://")[2] == headers[b"host"]:
            return False
        return origin not in self._allowed_origins

    def _is_unauthorized(self, headers: Headers, path: str) -> bool:
        if self._token is None or path in _PUBLIC_PATHS or path.startswith("/static/"):
            return False
        scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
        return not (scheme.lower() == b"bearer" and compare_digest(token.strip(), self._token))

    def _find_violation(self, headers: Headers, path: str, max_bytes: int) -> HTTPException | None:
        if not self._is_allowed_host(headers.get(b"host", b"")):
            return HTTPException(400, f"the Host header is not in {ENV_PREFIX}ALLOWED_HOSTS")
        if self._is_forbidden_origin(headers):
            return HTTPException(403, f"the request's origin is not in {ENV_PREFIX}ALLOWED_ORIGINS")
        if self._is_unauthorized(headers, path):
            message = "send the server's token as `Authorization: Bearer TOKEN`"
            return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        if int(headers.get(b"content-length", 0)) > max_bytes:
            return _make_body_size_error(max_bytes)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_security_headers(message: Message) -> None:
            if "headers" in message:
                message["headers"] = [*message["headers"], *_SECURITY_HEADERS]
            await send(message)

        # Unlike Uvicorn's `root_path`, this also works behind a proxy that keeps the prefix.
        scope["root_path"] = scope.get("root_path") or self._root_path
        path = get_route_path(scope)
        max_bytes = limits.MAX_UPLOAD_BYTES if path in _UPLOAD_PATHS else limits.MAX_JSON_BYTES
        violation = self._find_violation(dict(scope["headers"]), path, max_bytes)
        app = build_error_response(violation) if violation else self._app
        await app(scope, _limit_body_size(receive, max_bytes), send_with_security_headers)
