"""The form that uploads an archive."""

from fastapi import UploadFile
from pydantic import Field

from ..schemas import In
from ..teams.schemas import WHICH_TEAM


class ArchiveIn(In):
    file: UploadFile = Field(description="From `halfweave tune --save`, `Result.save` or another server.")
    team: str | None = Field(None, description=WHICH_TEAM)
    tags: str = Field("", description="With commas.")
