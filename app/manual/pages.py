"""The manual's table of contents, its pages and its pictures."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from ..web.templates import render_page
from .files import CONTENTS, files_by_name
from .markdown import render

router = APIRouter()


@router.get("/manual")
def manual_contents(request: Request) -> Response:
    return render_page(request, "manual.html", page=render(CONTENTS), is_contents=True)


@router.get("/manual/{page}")
def manual_page(request: Request, page: str) -> Response:
    file = files_by_name().get(page)
    if file is None:
        raise HTTPException(404, "the manual has no such page")
    if file.suffix != ".md":
        return FileResponse(file)
    return render_page(request, "manual.html", page=render(file), is_contents=file == CONTENTS)
