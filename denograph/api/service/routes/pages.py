"""Routes for the explorer and the API docs, which are served from installed files only."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from starlette.exceptions import HTTPException

router = APIRouter(include_in_schema=False)
_EXPLORER_DIRECTORY = Path(__file__).parents[2] / "explorer"
_SWAGGER_DIRECTORY = Path(str(files("fastapi_offline"))) / "static"
# The Windows registry may map `.js` to plain text, which a browser refuses to run.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_STATIC_FILES = {
    path.name: path
    for path in (*_EXPLORER_DIRECTORY.iterdir(), *_SWAGGER_DIRECTORY.glob("swagger-ui*"))
    if path.suffix in _MEDIA_TYPES
}


@router.get("/static/{name}", name="static")
async def get_static_file(name: str) -> Response:
    if (path := _STATIC_FILES.get(name)) is None:
        raise HTTPException(404)
    headers = {"Cache-Control": "no-cache"}
    return FileResponse(path, headers=headers, media_type=_MEDIA_TYPES[path.suffix])


@router.get("/", name="explorer")
async def get_explorer_page() -> Response:
    return await get_static_file("index.html")


@router.get("/docs", name="docs")
async def get_docs_page() -> Response:
    return await get_static_file("docs.html")
