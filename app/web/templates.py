"""Render the dashboard's pages."""

import re
from functools import cache
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from halfweave.measure.error import METRICS
from halfweave.report.pages import environment, plotly_script

from ..auth import passwords


@cache
def _map_style_ids() -> list[str]:
    """Plotly adds inline styles for maps, which the security policy refuses, unless elements have these ids."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly_script().read_text("utf-8"))


_templates = environment(PackageLoader("halfweave.frontend"))
_templates.auto_reload = False
_templates.globals |= {
    "shortest_password": passwords.SHORTEST,
    "map_style_ids": _map_style_ids,
    "metrics": list(METRICS),
}
_templates.filters["moment"] = lambda moment: moment.isoformat(" ")[:16] if moment else "never"


def part(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(**values)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    caller = request.state.caller
    person = caller if caller and caller.user_id else None
    unconfined = request.app.state.context.confinement.problem if person else None
    disk_full = person is not None and request.app.state.context.is_disk_full
    may_submit = person is not None and any(role != "viewer" for role in person.roles.values())
    html = part(template, person=person, may_submit=may_submit, unconfined=unconfined, disk_full=disk_full, **values)
    return HTMLResponse(html, status)
