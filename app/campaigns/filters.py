"""Tags, and the ways to narrow a list of campaigns."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_

from halfweave.core.errors import InputError

from ..auth.names import normalized_name
from ..models.accounts import User
from ..models.campaigns import Campaign, State
from ..models.search import folded

_MOST_TAGS, _LONGEST_TAG = 20, 40


def _plain(tag: str) -> str:
    """Pages show a tag with a # before it, which is no part of it."""
    return " ".join(unicodedata.normalize("NFC", tag.lower()).split()).lstrip("# ")


def _has_tag(tag: str) -> ColumnElement[bool]:
    """Release 0.1.0 has stored tags as they were typed, with a # or with accents as separate characters."""
    spellings = {unicodedata.normalize(form, mark + _plain(tag)) for form in ("NFC", "NFD") for mark in ("", "#")}
    return or_(*(Campaign.tags.contains(f",{spelling},", autoescape=True) for spelling in sorted(spellings)))


def stored_tags(given: Iterable[str]) -> str:
    """Gives them as the database holds them. A comma separates two tags, and case does not count."""
    written = [_plain(tag) for tag in ",".join(given).split(",")]
    tags = [tag for tag in dict.fromkeys(written) if tag]
    if len(tags) > _MOST_TAGS or any(len(tag) > _LONGEST_TAG or not tag.isprintable() for tag in tags):
        raise InputError(f"there can be {_MOST_TAGS}, each of up to {_LONGEST_TAG} printable characters", "tags")
    return ",".join(["", *tags, ""])


def merged_tags(current: str, based_on: str, edited: str) -> str:
    """Applies an edit of the tags `based_on` to the current ones, which a colleague may have changed meanwhile."""
    before, after = (set(map(_plain, tags.split(","))) for tags in (based_on, edited))
    now = list(map(_plain, current.split(",")))
    kept = [tag for tag in edited.split(",") if tag in now or tag not in before]
    return stored_tags([*kept, *(tag for tag in now if tag not in before | after)])


class Filters(BaseModel):
    q: str = Field(
        "",
        max_length=200,
        description="Words that must all be in its name, tags, function or file names, kernel, aspect, device or"
        " submitter. Case and accents do not count.",
    )
    tag: str = ""
    state: State | Literal[""] = ""
    device: str = Field("", description="A part of its name.")
    by: str = Field("", description="The submitter's name.")
    kernel: str = Field("", description="A stored version's id.")
    aspect: str = Field("", description="A stored version's id.")
    team: str = ""
    offset: int = Field(0, ge=0, lt=2**30)

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        for word in folded(self.q).split():
            yield Campaign.search_text.contains(word, autoescape=True)
        if self.tag:
            yield _has_tag(self.tag)
        if self.device:
            yield Campaign.device_model.icontains(self.device.strip(), autoescape=True)
        exact = (
            (Campaign.state, self.state),
            (User.name, normalized_name(self.by)),
            (Campaign.kernel_id, self.kernel),
            (Campaign.aspect_id, self.aspect),
        )
        yield from (column == value for column, value in exact if value)


class Listing(Filters):
    limit: int = Field(100, ge=1, le=1000)
