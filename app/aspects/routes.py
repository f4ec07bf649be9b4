from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from halfweave.core.folder import Folder
from halfweave.problem.aspects import MAX_ASPECT_BYTES

from ..accounts.callers import WithCaller
from ..campaigns.models import Campaign
from ..context import WithContext
from ..fields import In
from ..teams.service import WHICH_TEAM, destination, visible_teams
from ..uploads import lay_out
from ..versions import VersionOut
from .models import Aspect

router = APIRouter(prefix="/aspects", tags=["aspects"])


class AspectOut(VersionOut):
    text: str


class AspectIn(In):
    file: UploadFile
    name: str | None = Field(None, description="The default is the file's name, without its ending.")
    team: str | None = Field(None, description=WHICH_TEAM)


@router.post("", status_code=201)
def store_aspect(context: WithContext, caller: WithCaller, form: Annotated[AspectIn, File()]) -> AspectOut:
    """Store an aspect. New content under a known name is that name's next version."""
    with context.database.read() as session:
        team_id = destination(session, caller, form.team)
    with context.parsers.one() as (folder, runner):
        (file_name,) = lay_out(folder, [(form.file.filename or "aspect.lara", form.file.file)])
        text = Folder(folder, folder).read_text(file_name, MAX_ASPECT_BYTES)
        runner.check_aspect(text, file_name)
    with context.database.write() as session:
        stored = Aspect.store(session, team_id, form.name or PurePosixPath(file_name).stem, text=text)
        return AspectOut.model_validate(stored)


@router.get("")
def list_aspects(
    context: WithContext, caller: WithCaller, name: str | None = None, team: str | None = None
) -> list[AspectOut]:
    with context.database.read() as session:
        return list(map(AspectOut.model_validate, Aspect.listed(session, visible_teams(session, caller, team), name)))


@router.get("/{aspect}")
def get_aspect(context: WithContext, caller: WithCaller, aspect: str) -> AspectOut:
    with context.database.read() as session:
        return AspectOut.model_validate(Aspect.find(session, caller, aspect, "viewer"))


@router.delete("/{aspect}", status_code=204)
def delete_aspect(context: WithContext, caller: WithCaller, aspect: str) -> None:
    with context.database.write_even_if_full(many_rows=True) as session:
        Aspect.find(session, caller, aspect, "owner").delete(session, Campaign.aspect_id)
