"""Tags, and the ways to narrow a list of campaigns."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_, select

from halfweave.core.errors import InputError

from ..models.accounts import User
from ..models.campaigns import Campaign, State
from ..models.kernels import Kernel

_MOST_TAGS, _LONGEST_TAG = 20, 40


def _plain(tag: str) -> str:
    return " ".join(tag.lower().split())


def stored_tags(given: Iterable[str]) -> str:
    """Gives them as the database holds them. A comma parts two tags, and case does not count."""
    written = [_plain(tag) for tag in ",".join(given).split(",")]
    tags = [tag for tag in dict.fromkeys(written) if tag]
    if len(tags) > _MOST_TAGS or any(len(tag) > _LONGEST_TAG or not tag.isprintable() for tag in tags):
        raise InputError(f"there can be {_MOST_TAGS}, each of up to {_LONGEST_TAG} printable characters", "tags")
    return ",".join(["", *tags, ""])


class Filters(BaseModel):
    q: str = Field("", max_length=200, description="Words that are all in its name, tags, kernel, device or submitter.")
    tag: str = ""
    state: State | Literal[""] = ""
    device: str = Field("", description="A part of its name.")
    by: str = Field("", description="The submitter's name.")
    kernel: str = Field("", description="A stored version's id.")
    aspect: str = Field("", description="A stored version's id.")
    team: str = ""
    offset: int = Field(0, ge=0, lt=2**30)

    def conditions(self) -> Iterator[ColumnElement[bool]]:
        for word in self.q.split():
            texts = (Campaign.name, Campaign.tags, Campaign.device_model, User.name)
            kernels = select(Kernel.id).where(Kernel.name.icontains(word, autoescape=True))
            yield or_(*(text.icontains(word, autoescape=True) for text in texts), Campaign.kernel_id.in_(kernels))
        if self.tag:
            yield Campaign.tags.contains(f",{_plain(self.tag)},", autoescape=True)
        if self.device:
            yield Campaign.device_model.icontains(self.device, autoescape=True)
        exact = (
            (Campaign.state, self.state),
            (User.name, self.by),
            (Campaign.kernel_id, self.kernel),
            (Campaign.aspect_id, self.aspect),
        )
        yield from (column == value for column, value in exact if value)


class Listing(Filters):
    limit: int = Field(100, ge=1, le=1000)
