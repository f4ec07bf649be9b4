"""The API's routes that store, list and delete aspects."""

from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, File

from halfweave.core.folder import Folder
from halfweave.problem.aspects import MAX_ASPECT_BYTES

from ..auth.callers import WithCaller
from ..models.aspects import Aspect
from ..models.campaigns import Campaign
from ..storage.uploads import write_uploads
from ..teams.service import destination_team, visible_teams
from ..versions.service import delete_version, find_version, list_versions, store_version
from ..web.context import WithContext
from .schemas import AspectIn, AspectOut

router = APIRouter(prefix="/aspects", tags=["aspects"])


@router.post("", status_code=201)
def store_aspect(context: WithContext, caller: WithCaller, form: Annotated[AspectIn, File()]) -> AspectOut:
    """Store an aspect. New content under a known name is that name's next version."""
    with context.database.read() as session:
        team_id = destination_team(session, caller, form.team)
    with context.parsers.borrow() as (folder, runner):
        (file_name,) = write_uploads(folder, [(form.file.filename or "aspect.lara", form.file.file)])
        text = Folder(folder, folder).read_text(file_name, MAX_ASPECT_BYTES)
        runner.check_aspect(text, file_name)
    with context.database.write() as session:
        stored = store_version(session, Aspect, team_id, form.name or PurePosixPath(file_name).stem, text=text)
        return AspectOut.model_validate(stored)


@router.get("")
def list_aspects(
    context: WithContext, caller: WithCaller, name: str | None = None, team: str | None = None
) -> list[AspectOut]:
    with context.database.read() as session:
        return list(
            map(AspectOut.model_validate, list_versions(session, Aspect, visible_teams(session, caller, team), name))
        )


@router.get("/{aspect}")
def get_aspect(context: WithContext, caller: WithCaller, aspect: str) -> AspectOut:
    with context.database.read() as session:
        return AspectOut.model_validate(find_version(session, Aspect, caller, aspect, "viewer"))


@router.delete("/{aspect}", status_code=204)
def delete_aspect(context: WithContext, caller: WithCaller, aspect: str) -> None:
    with context.database.write_even_if_full(many_rows=True) as session:
        stored = find_version(session, Aspect, caller, aspect, "owner")
        delete_version(session, stored, Campaign.aspect_id)
