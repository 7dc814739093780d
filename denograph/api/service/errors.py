"""Converts every exception to a response of the form `{"error": {"code": ..., "message": ...}}`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from denograph.errors import (
    DenographError,
    InputError,
    ModelError,
    ReaderMismatchError,
    StaleIndexError,
)
from denograph.utils.budget import BudgetExceededError

ERROR_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "not_set_up",
    413: "too_large",
    422: "bad_input",
    500: "internal",
    503: "unavailable",
}
HANDLED_EXCEPTIONS = (HTTPException, RequestValidationError, DenographError, Exception)
RETRY_HEADERS = {"Retry-After": "5"}
_MAX_REPORTED_ERRORS = 3


def _format_validation_error(error: Mapping[str, Any]) -> str:
    if isinstance(error.get("input"), bytes):
        return "send the body as JSON, with `Content-Type: application/json`"
    if "UploadFile" in error["msg"]:
        return f"{error['loc'][-1]}: send the file's content, not its name"
    if error["type"] == "json_invalid":
        return f"the body is not JSON: {error['ctx']['error']}"
    parts = [str(part)[:40] for part in error["loc"]]
    location = ".".join(parts[1:] if parts[1:] and parts[0] in ("query", "body") else parts)
    message = error["msg"].removeprefix("Value error, ").replace(" after validation", "")
    return f"{location}: {message}" if location else str(message)


def format_validation_errors(errors: Sequence[Any]) -> str:
    """Join Pydantic's first errors in one line, without the values, which may be long or secret."""
    return "; ".join(map(_format_validation_error, errors[:_MAX_REPORTED_ERRORS]))


def _get_status_and_message(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 422, format_validation_errors(error.errors())
    if isinstance(error, InputError):
        return 422, str(error)
    if isinstance(error, BudgetExceededError):
        return 422, f"{error}. Send shorter phrases or fewer items, or raise DENOGRAPH_CPU_BUDGET"
    # Not 5xx, because a retry cannot succeed until the operator runs the command in the message.
    if isinstance(error, ModelError | StaleIndexError | ReaderMismatchError):
        return 409, str(error)
    if isinstance(error, DenographError):
        return 503, str(error)
    return 500, "internal server error. See the server's log for the cause"


def serialize_error(error: Exception) -> dict[str, Any]:
    """Return the JSON object for a failed request, or for a failed item of a batch."""
    status_code, message = _get_status_and_message(error)
    return {"error": {"code": ERROR_CODES.get(status_code, ERROR_CODES[400]), "message": message}}


def build_error_response(error: Exception) -> Response:
    status_code, _ = _get_status_and_message(error)
    headers = error.headers if isinstance(error, HTTPException) else None
    return Response(json.dumps(serialize_error(error)), status_code, headers, "application/json")


async def handle_error(request: Request, error: Exception) -> Response:
    """Act as the application's handler for all of `HANDLED_EXCEPTIONS`."""
    response = build_error_response(error)
    # Starlette's `Allow` header lists the methods of one route, but a path may have two routes.
    if response.status_code == 405 and (path := getattr(request.scope.get("route"), "path", None)):
        if methods := request.app.openapi()["paths"].get(path):
            response.headers["Allow"] = ", ".join(methods).upper()
    return response
