"""Turn errors into responses: problem details as in RFC 9457, or an error page."""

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

from ..rendering.stored_results import ResultsGone
from .templates import render_page

API = "/api/v1"
DISK_FULL = "the server's disk is full; delete campaigns or free some room, and all work goes on"
NO_DATABASE = "the database cannot be reached; try again shortly"


class ProblemDetails(BaseModel, title="Problem"):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    place: str | None
    cause: str


def problem_response(
    status: int, cause: str, place: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    detail = f"{place}: {cause}" if place else cause
    body = ProblemDetails(title=HTTPStatus(status).phrase, status=status, detail=detail, place=place, cause=cause)
    return Response(json.dumps(dict(body)), status, headers, media_type="application/problem+json")


def error_response(
    request: Request, status: int, cause: str, headers: Mapping[str, str] | None = None, place: str | None = None
) -> Response:
    """Gives a page for someone who followed an address, and a problem document for anyone else."""
    if request.method == "GET" and not request.scope["path"].startswith((API, "/editor/", "/metrics", "/healthz")):
        return render_page(request, "error.html", status, cause=f"{place}: {cause}" if place else cause)
    return problem_response(status, cause, place, headers)


def add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(HalfweaveError)
    def halfweave_error(request: Request, error: HalfweaveError) -> Response:
        if isinstance(error, DiskFullError):
            return error_response(request, 507, DISK_FULL)
        return error_response(request, 422 if isinstance(error, InputError) else 503, error.cause, place=error.place)

    @app.exception_handler(RequestValidationError)
    def invalid_request(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return error_response(request, 422, first["msg"], place=".".join(map(str, first["loc"])).removeprefix("body."))

    @app.exception_handler(HTTPException)
    def http_error(request: Request, error: HTTPException) -> Response:
        # FastAPI blames the body for whatever fails while it writes an upload to a temporary file.
        if is_disk_full(error.__cause__):
            return error_response(request, 507, DISK_FULL)
        return error_response(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(OSError)
    def os_error(request: Request, error: OSError) -> Response:
        if not is_disk_full(error):
            raise error
        return error_response(request, 507, DISK_FULL)

    @app.exception_handler(ResultsGone)
    def results_gone(request: Request, _: ResultsGone) -> Response:
        return error_response(request, 404, "the campaign has no variant of this id, or has been deleted")

    @app.exception_handler(IntegrityError)
    def integrity_error(request: Request, _: IntegrityError) -> Response:
        return error_response(request, 409, "something that this builds on was deleted meanwhile")

    @app.exception_handler(OperationalError)
    def database_unavailable(request: Request, _: OperationalError) -> Response:
        return error_response(request, 503, NO_DATABASE)
