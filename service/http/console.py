"""The console's files. They hold no data, so they need no key."""

import mimetypes
from pathlib import Path

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from core.validation import Text

routes = APIRouter()

_FILES = StaticFiles(directory=Path(__file__).parents[1] / "console")
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With no policy to make trusted HTML, the browser refuses to parse any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
PAGE_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # after an upgrade, old modules must not meet new ones
}

# Windows' registry may call it text/plain, which browsers won't run as a module.
mimetypes.add_type("text/javascript", ".js")


@routes.get("/", include_in_schema=False)
async def console_page(request: Request) -> Response:
    return await console_file("index.html", request)


@routes.get("/console/{path:path}", include_in_schema=False)
async def console_file(path: Text, request: Request) -> Response:
    response = await _FILES.get_response(path, request.scope)
    response.headers.update(PAGE_HEADERS)
    return response
