"""Find the file, the line and the field that a message is about."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

from pydantic import BaseModel

from halfweave.results.record import beside

from .toml_text import MAX_FORM_BYTES, line_of, path_in


class Fault(BaseModel):
    message: str
    cause: str
    file: str | None = None
    line: int | None = None
    path: list[str | int] = []  # of the campaign's key


def located(message: str, campaign_file: str, campaign: str, files: Collection[str]) -> Fault:
    """Messages start with `FILE:LINE:COLUMN: `, `FILE: ` or `CAMPAIGN: KEY.KEY[INDEX]: `."""
    place, _, cause = message.partition(": ")
    found = re.fullmatch(r"(.*?):(\d+)(?::\d+)?", place)
    name, line = (found[1], int(found[2])) if found else (place, None)
    if name == PurePosixPath(campaign_file).name:
        keys, colon, rest = cause.partition(": ")
        if line or not colon or " " in keys:
            return Fault(message=message, cause=cause, file=campaign_file, line=line)
        path = path_in(keys)
        number = line_of(campaign, path) if len(campaign) < MAX_FORM_BYTES else None
        return Fault(message=message, cause=rest, file=campaign_file, line=number, path=path)
    for file in (beside(campaign_file, name), name):
        if file and file in files:
            return Fault(message=message, cause=cause, file=file, line=line)
    return Fault(message=message, cause=message)
