"""Stored aspects, as the API takes and gives them."""

from fastapi import UploadFile
from pydantic import Field

from halfweave.problem.aspects import ALL_ACTIONS

from ..schemas import In
from ..teams.schemas import WHICH_TEAM
from ..versions.schemas import VersionOut


class AspectOut(VersionOut):
    text: str


class AspectIn(In):
    file: UploadFile = Field(description=f"The aspect's text. It can `exec` {', '.join(ALL_ACTIONS)}.")
    name: str | None = Field(None, description="The default is the file's name, without its ending.")
    team: str | None = Field(None, description=WHICH_TEAM)
