"""Errors in the form of RFC 9457."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from halfweave.errors import HalfweaveError, InputError

from .templates import page

API = "/api/v1"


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


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HalfweaveError)
    def ours(_: Request, error: HalfweaveError) -> Response:
        return problem(422 if isinstance(error, InputError) else 503, error.cause, error.place)

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem(422, first["msg"], ".".join(map(str, first["loc"])))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        if request.url.path.startswith(API):
            return problem(error.status_code, error.detail, headers=error.headers)
        return page("error.html", error.status_code, cause=error.detail)
