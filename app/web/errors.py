"""Errors in the form of RFC 9457."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError, OperationalError
from starlette.exceptions import HTTPException

from halfweave.core.disk import is_disk_full
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError

from ..rendering.stored_results import Gone
from .templates import page

API = "/api/v1"
DISK_FULL = "the server's disk is full; delete campaigns or free some room, and all work goes on"
NO_DATABASE = "the database cannot be reached; try again shortly"


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    place: str | None
    cause: str


def problem(status: int, cause: str, place: str | None = None, headers: Mapping[str, str] | None = None) -> Response:
    detail = f"{place}: {cause}" if place else cause
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, place=place, cause=cause)
    return Response(json.dumps(dict(body)), status, headers, media_type="application/problem+json")


def refusal(
    request: Request, status: int, cause: str, headers: Mapping[str, str] | None = None, place: str | None = None
) -> Response:
    """A page for someone who followed an address, and a problem document for anyone else."""
    if request.method == "GET" and not request.scope["path"].startswith((API, "/editor/", "/metrics", "/healthz")):
        return page(request, "error.html", status, cause=f"{place}: {cause}" if place else cause)
    return problem(status, cause, place, headers)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HalfweaveError)
    def ours(request: Request, error: HalfweaveError) -> Response:
        if isinstance(error, DiskFullError):
            return refusal(request, 507, DISK_FULL)
        return refusal(request, 422 if isinstance(error, InputError) else 503, error.cause, place=error.place)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(request, 422, first["msg"], place=".".join(map(str, first["loc"])).removeprefix("body."))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        # FastAPI blames the body for whatever fails while it writes an upload to a temporary file.
        if is_disk_full(error.__cause__):
            return refusal(request, 507, DISK_FULL)
        return refusal(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(OSError)
    def not_written(request: Request, error: OSError) -> Response:
        if not is_disk_full(error):
            raise error
        return refusal(request, 507, DISK_FULL)

    @app.exception_handler(Gone)
    def gone(request: Request, _: Gone) -> Response:
        return refusal(request, 404, "the campaign has no variant of this id, or has been deleted")

    @app.exception_handler(IntegrityError)
    def overtaken(request: Request, _: IntegrityError) -> Response:
        return refusal(request, 409, "something that this builds on was deleted meanwhile")

    @app.exception_handler(OperationalError)
    def unavailable(request: Request, _: OperationalError) -> Response:
        return refusal(request, 503, NO_DATABASE)
