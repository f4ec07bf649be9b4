"""Stored kernels, as the API takes and gives them."""

from fastapi import UploadFile
from pydantic import Field

from ..schemas import In
from ..teams.schemas import WHICH_TEAM
from ..versions.schemas import VersionOut


class KernelOut(VersionOut):
    sources: list[str]
    options: list[str]
    files: dict[str, str]


class KernelIn(In):
    files: list[UploadFile]
    name: str | None = Field(None, description="The default is the first source's name, without its ending.")
    source: list[str] = Field([], description="The default is every file but the .h ones.")
    options: list[str] = Field([], description="Such as -DN=64. A campaign's own come after these.")
    team: str | None = Field(None, description=WHICH_TEAM)
