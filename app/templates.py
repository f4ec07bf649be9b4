"""Render the dashboard's pages."""

from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from halfweave.report.pages import environment

_templates = environment(PackageLoader("halfweave.frontend"))


def page(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(**values), status, {"Cache-Control": "no-store"})
