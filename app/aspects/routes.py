from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, File, HTTPException, UploadFile
from pydantic import BaseModel, Field

from halfweave.aspects import MAX_ASPECT_BYTES
from halfweave.folder import Folder
from halfweave.runner.handle import Runner

from ..context import WithContext
from ..uploads import lay_out
from ..versions import VersionOut
from .models import Aspect

router = APIRouter(prefix="/aspects", tags=["aspects"])


class AspectOut(VersionOut):
    text: str


class AspectIn(BaseModel, extra="forbid"):
    file: UploadFile
    name: str | None = Field(None, description="The default is the file's name, without its ending.")


@router.post("", status_code=201)
def store_aspect(context: WithContext, form: Annotated[AspectIn, File()]) -> AspectOut:
    """Store an aspect. New content under a known name is that name's next version."""
    with context.blobs.staging() as folder, Runner() as runner:
        (file_name,) = lay_out(folder, [(form.file.filename or "aspect.lara", form.file.file)])
        text = Folder(folder, folder).read_text(file_name, MAX_ASPECT_BYTES)
        runner.check_aspect(text, file_name)
    with context.database.begin() as session:
        return AspectOut.model_validate(Aspect.store(session, form.name or PurePosixPath(file_name).stem, text=text))


@router.get("")
def list_aspects(context: WithContext, name: str | None = None) -> list[AspectOut]:
    with context.database.begin() as session:
        return [AspectOut.model_validate(aspect) for aspect in Aspect.listed(session, name)]


@router.get("/{aspect}")
def get_aspect(context: WithContext, aspect: str) -> AspectOut:
    with context.database.begin() as session:
        if (stored := session.get(Aspect, aspect)) is None:
            raise HTTPException(404, "there is no aspect of this id")
        return AspectOut.model_validate(stored)
