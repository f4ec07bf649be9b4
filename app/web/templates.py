"""Render the dashboard's pages."""

import re
from datetime import datetime
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from halfweave.report.pages import environment, plotly_script

from ..auth import passwords
from ..auth.callers import Caller
from .context import Context


@cache
def _map_style_ids() -> list[str]:
    """Plotly adds inline styles for maps, which the security policy refuses, unless elements have these ids."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly_script().read_text("utf-8"))


def _moment(moment: datetime | None) -> str:
    return moment.isoformat(" ")[:16] if moment else "never"


_templates = environment(PackageLoader("halfweave.frontend"))
_templates.auto_reload = False
_templates.globals |= {
    "shortest_password": passwords.SHORTEST,
    "map_style_ids": _map_style_ids,
}
_templates.filters["moment"] = _moment


def render_fragment(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def render_page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Adds the values that base.html needs. Only someone who is signed in sees the server's warnings."""
    context: Context = request.app.state.context
    person: Caller | None = request.state.person
    values["server_address"] = context.address(request)
    if person:
        values |= {
            "person": person,
            "may_submit": person.default_team_id is not None,
            "unconfined": context.confinement.problem,
            "disk_full": context.is_disk_full,
        }
    else:
        values |= {"person": None, "may_submit": False, "unconfined": None, "disk_full": False}
    return HTMLResponse(render_fragment(template, **values), status)
