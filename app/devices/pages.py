"""The page that lists the workers and their devices."""

from fastapi import APIRouter, Request, Response

from ..auth.callers import WithCaller
from ..web.context import WithContext
from ..web.templates import render_page
from .routes import list_devices, list_worker_tokens

router = APIRouter()


@router.get("/devices")
def devices_page(request: Request, context: WithContext, caller: WithCaller) -> Response:
    tokens = list_worker_tokens(context, caller) if caller.is_administrator else ()
    return render_page(request, "devices.html", workers=list_devices(context), tokens=tokens)
