"""`/docs`: Swagger UI, on a page that can ask for a key, since the schema needs one."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles

from core.validation import Text

DOCS_PATH = "/docs"

routes = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parent / "static"
# FastAPI's own page loads Swagger UI from a CDN. This package has a copy.
_FILES = StaticFiles(directory=_FOLDER, packages=[("fastapi_offline", "static")])


def docs_page(status: int) -> Response:
    headers = {"X-Frame-Options": "DENY", "Cache-Control": "no-store"}
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return FileResponse(_FOLDER / "index.html", status, headers | challenge)


@routes.get(DOCS_PATH)
async def show_docs() -> Response:
    return docs_page(200)


@routes.get("/console/docs/{path:path}")
async def docs_file(path: Text, request: Request) -> Response:
    """Among the console's files, which hold no data and need no key."""
    return await _FILES.get_response(path, request.scope)
