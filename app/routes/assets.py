"""The analyst's page and Swagger UI. Both load nothing from outside."""

from pathlib import Path

from fastapi import APIRouter, FastAPI, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

_PAGE = Path(__file__).parents[1] / "page"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self';"
    " base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> Response:
    headers = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"}
    return HTMLResponse((_PAGE / "index.html").read_bytes(), headers=headers)


@router.get("/docs")
async def swagger_ui() -> Response:
    """Its addresses are relative, so it works behind a proxy that adds a prefix."""
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="churn: API",
        swagger_js_url="docs/assets/swagger-ui-bundle.js",
        swagger_css_url="docs/assets/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


def mount(app: FastAPI) -> None:
    app.mount("/static", StaticFiles(directory=_PAGE))
    app.mount("/docs/assets", StaticFiles(packages=[("fastapi_offline", "static")]))
