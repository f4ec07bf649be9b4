"""The files of a draft: those dropped on the editor, and those of the kernel or campaign that it started from."""

import io
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.campaign.files import DATA_ENDINGS
from halfweave.core.errors import InputError
from halfweave.core.folder import decode
from halfweave.languages.registry import SOURCE_SUFFIXES

from ..auth.callers import Caller
from ..models.base import now
from ..models.campaigns import Campaign
from ..models.editor import Attachment
from ..models.kernels import Kernel
from ..storage.blobs import digests_of
from ..storage.uploads import Upload, text_upload, write_uploads
from ..web.context import Context
from .line_ends import saved_as
from .schemas import Draft, DraftFile

_EDITABLE_BYTES = 2**19
_SOURCE_BYTES = 2**22
_TEXT_ENDINGS = (*SOURCE_SUFFIXES, ".h", ".hpp", ".lara", ".toml", ".json")
_KEPT = 4  # times the limit on an upload, for each person


def text_of(name: str, path: Path) -> str | None:
    """Gives None for data, and for a file that is larger than any source may be."""
    ending = PurePosixPath(name).suffix.lower()
    if ending in DATA_ENDINGS or path.stat().st_size > _SOURCE_BYTES:
        return None
    content = path.read_bytes()
    return content.decode("utf-8-sig", "replace") if ending in _TEXT_ENDINGS or b"\0" not in content else None


def _as_shown(name: str, digest: str, path: Path) -> DraftFile:
    return DraftFile(digest=digest, text=text_of(name, path) if path.stat().st_size <= _EDITABLE_BYTES else None)


def _check_if_campaign(name: str, path: Path) -> None:
    """The page sends a campaign file on as text, so what is wrong with its bytes has to be told now."""
    if name.lower().endswith((".toml", ".json")) and path.stat().st_size <= _EDITABLE_BYTES:
        content = path.read_bytes()
        if re.search(rb"\b(steps|buffers)\b", content.replace(b"\0", b"")):
            decode(content, name)


def aspect_file(name: str) -> str:
    """Gives a file's name for a stored aspect, whose own name may hold any character."""
    return re.sub(r"[^\w -]+", "_", name.removesuffix(".lara"))[:50] + ".lara"


def stored_files(context: Context, digests: Mapping[str, str]) -> dict[str, DraftFile]:
    return {name: _as_shown(name, digest, context.blobs.path(digest)) for name, digest in digests.items()}


def attach(context: Context, caller: Caller, name: str, content: IO[bytes]) -> DraftFile:
    with context.blobs.staging() as folder:
        digests = digests_of(folder, write_uploads(folder, [("file", content)]))
        path, digest = folder / "file", digests["file"]
        _check_if_campaign(name, path)
        with context.files.storing(folder, digests) as session:
            session.merge(Attachment(user_id=caller.user_id, digest=digest, size=path.stat().st_size, created_at=now()))
            dropped = _drop_oldest(session, caller, _KEPT * context.settings.max_upload_mib * 2**20)
        if dropped:
            context.files.remove_unreferenced(dropped)
        return _as_shown(name, digest, path)


def _drop_oldest(session: Session, caller: Caller, quota: int) -> list[str]:
    """Deletes the caller's attachments beyond so many bytes, and gives their hashes."""
    newest_first = select(Attachment).filter_by(user_id=caller.user_id).order_by(Attachment.created_at.desc())
    total, dropped = 0, []
    for attachment in session.scalars(newest_first).all():
        total += attachment.size
        if total > quota:
            session.delete(attachment)
            dropped.append(attachment.digest)
    return dropped


def _within_reach(session: Session, caller: Caller, draft: Draft) -> set[str]:
    """Gives the hashes of the files that the caller may use. Merely knowing a file's hash gives no right to it."""
    digests = set(session.scalars(select(Attachment.digest).filter_by(user_id=caller.user_id)))
    for model, id_ in ((Campaign, draft.earlier), (Kernel, draft.kernel)):
        owned = select(model.files).where(model.id == (id_ or ""), model.team_id.in_(caller.roles))
        digests.update((session.scalar(owned) or {}).values())
    return digests


def uploads_of(context: Context, caller: Caller, draft: Draft) -> list[Upload]:
    """Gives the draft's files, without its campaign file."""
    with context.database.read() as session:
        reachable = _within_reach(session, caller, draft)
    uploads: list[Upload] = []
    for name, file in draft.files.items():
        if file.digest and file.digest not in reachable:
            raise InputError("the server no longer has this file; add it again", name)
        if file.digest:
            uploads.append((name, context.blobs.path(file.digest)))
        elif (
            file.original in reachable and (path := context.blobs.path(file.original)).stat().st_size <= _EDITABLE_BYTES
        ):
            uploads.append((name, io.BytesIO(saved_as(path.read_bytes(), file.text or ""))))
        else:
            uploads.append(text_upload(name, file.text or ""))
    return uploads
