"""Signing in to the dashboard."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from ..context import WithContext
from ..templates import page

router = APIRouter()

_COOKIE_SECONDS = 30 * 86_400


@router.get("/sign-in")
def sign_in(request: Request, context: WithContext, token: str | None = None, then: str = "/") -> Response:
    if token is None or not context.tokens.signs_in(token):
        return page("sign_in.html", 200 if token is None else 401, refused=token is not None, then=then)
    is_own_page = then.startswith("/campaigns/") or then == "/new"
    response = RedirectResponse(then if is_own_page else "/", 303)
    secure = request.url.scheme == "https"
    response.set_cookie(*context.tokens.cookie, _COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/sign-in")
def sign_in_by_form(
    request: Request, context: WithContext, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    return sign_in(request, context, token, then)
