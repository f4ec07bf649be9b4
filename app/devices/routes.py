"""The API's routes for workers' devices and workers' tokens."""

from collections.abc import Sequence

from fastapi import APIRouter

from ..auth import tokens
from ..auth.callers import WithCaller
from ..auth.schemas import NewToken, TokenIn, TokenOut
from ..schemas import checked_name
from ..web.context import WithContext
from .schemas import WorkerOut
from .service import all_workers

router = APIRouter(tags=["devices"])


@router.get("/devices")
def list_devices(context: WithContext) -> list[WorkerOut]:
    """List the workers of the last day, each with its device."""
    with context.database.read() as session:
        return list(map(WorkerOut.model_validate, all_workers(session)))


@router.post("/worker-tokens", status_code=201)
def create_worker_token(context: WithContext, caller: WithCaller, body: TokenIn) -> NewToken:
    """An administrator makes a token that can do jobs, and nothing else."""
    caller.require_administrator()
    with context.database.write() as session:
        return tokens.issue(session, "worker", body.days, name=checked_name(body.name))


@router.get("/worker-tokens")
def list_worker_tokens(context: WithContext, caller: WithCaller) -> Sequence[TokenOut]:
    caller.require_administrator()
    with context.database.read() as session:
        return tokens.listed(session, "worker")


@router.delete("/worker-tokens/{token}", status_code=204)
def revoke_worker_token(context: WithContext, caller: WithCaller, token: str) -> None:
    """Its workers end, and their jobs go to others."""
    caller.require_administrator()
    with context.database.write_even_if_full() as session:
        tokens.revoke(session, "worker", id=token)
