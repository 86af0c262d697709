"""The analyst's page and Swagger UI. Both load nothing from outside."""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.openapi.document import describe
from app.routes.dependencies import CurrentRuntime

_PAGE = Path(__file__).parents[1] / "page"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> Response:
    return _html("index.html", _POLICY)


@router.get("/report")
async def report_viewer() -> Response:
    """A link cannot carry a key, so this page fetches the report, which has its own styles."""
    return _html("report.html", _POLICY.replace("style-src 'self'", "style-src 'unsafe-inline'"))


def _html(name: str, policy: str) -> Response:
    headers = {"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"}
    return HTMLResponse((_PAGE / name).read_bytes(), headers=headers)


@router.get("/docs")
async def swagger_ui() -> Response:
    """Its addresses are relative, so it works behind a proxy that adds a prefix."""
    return HTMLResponse((_PAGE / "docs.html").read_bytes())


@router.get("/openapi.json")
async def openapi_document(request: Request, runtime: CurrentRuntime) -> Response:
    """Open to all, so that Swagger UI can ask for a key. The model's part needs one."""
    allowed = not runtime.access.needs_key or runtime.access.has_key(dict(request.headers.raw))
    document = describe(request.app.openapi(), runtime.served.model if allowed else None)
    if prefix := request.scope.get("root_path", "").rstrip("/"):
        document["servers"] = [{"url": prefix}]
    return JSONResponse(document, headers={"Cache-Control": "no-store"})


class _Revalidated(StaticFiles):
    """After an upgrade, a browser must not mix old modules with new ones."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def mount(app: FastAPI) -> None:
    app.mount("/static", _Revalidated(directory=_PAGE))
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
