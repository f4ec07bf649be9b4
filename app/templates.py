"""Render the dashboard's pages."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import PackageLoader

from halfweave.report.pages import environment

from .accounts import passwords

_templates = environment(PackageLoader("halfweave.frontend"))
_templates.auto_reload = False
_templates.globals["shortest_password"] = passwords.SHORTEST
_templates.filters["moment"] = lambda moment: moment.strftime("%Y-%m-%d %H:%M") if moment else "never"


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    caller = request.state.caller
    person = caller if caller and caller.user_id else None
    unconfined = request.app.state.context.confinement.problem if person else None
    html = _templates.get_template(template).render(person=person, unconfined=unconfined, **values)
    return HTMLResponse(html, status)
