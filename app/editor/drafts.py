"""What the page holds, and the files that it stands for."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from halfweave.campaign.files import DATA_ENDINGS
from halfweave.core.errors import InputError

from ..auth.callers import Caller
from ..models.base import now
from ..models.campaigns import Campaign
from ..models.editor import Attachment
from ..models.kernels import Kernel
from ..storage.blobs import digests_of
from ..storage.uploads import Upload, lay_out, text_upload
from ..web.context import Context
from .schemas import Draft, File

_EDITABLE_BYTES = 2**19
TEXT_ENDINGS = (".cl", ".h", ".lara", ".toml", ".json")
_KEPT = 4  # times the limit on an upload, for each person


def shown(name: str, digest: str, path: Path) -> File:
    ending = PurePosixPath(name).suffix.lower()
    if ending in DATA_ENDINGS or path.stat().st_size > _EDITABLE_BYTES:
        return File(digest=digest)
    content = path.read_bytes()
    is_text = ending in TEXT_ENDINGS or b"\0" not in content
    return File(digest=digest, text=content.decode("utf-8-sig", "replace") if is_text else None)


def stored_files(context: Context, digests: Mapping[str, str]) -> dict[str, File]:
    return {name: shown(name, digest, context.blobs.path(digest)) for name, digest in digests.items()}


def attach(context: Context, caller: Caller, name: str, content: IO[bytes]) -> File:
    with context.blobs.staging() as folder:
        digests = digests_of(folder, lay_out(folder, [("file", content)]))
        digest, room, dropped = digests["file"], _KEPT * context.settings.max_upload_mib * 2**20, []
        with context.files.storing(folder, digests) as session:
            size = (folder / "file").stat().st_size
            session.merge(Attachment(user_id=caller.user_id, digest=digest, size=size, created_at=now()))
            own = select(Attachment).filter_by(user_id=caller.user_id).order_by(Attachment.created_at.desc())
            for one in session.scalars(own).all():
                if (room := room - one.size) < 0:
                    session.delete(one)
                    dropped.append(one.digest)
        if dropped:
            context.files.remove_unreferenced(dropped)
        return shown(name, digest, folder / "file")


def _within_reach(session: Session, caller: Caller, draft: Draft) -> set[str]:
    """Knowing a file's hash gives no right to it."""
    digests = set(session.scalars(select(Attachment.digest).filter_by(user_id=caller.user_id)))
    for model, id_ in ((Campaign, draft.earlier), (Kernel, draft.kernel)):
        owned = select(model.files).where(model.id == (id_ or ""), model.team_id.in_(caller.roles))
        digests.update((session.scalar(owned) or {}).values())
    return digests


def uploads_of(context: Context, caller: Caller, draft: Draft) -> list[Upload]:
    """Without the campaign file."""
    with context.database.read() as session:
        reachable = _within_reach(session, caller, draft)
    uploads: list[Upload] = []
    for name, file in draft.files.items():
        if file.digest and file.digest not in reachable:
            raise InputError("the server no longer has this file; add it again", name)
        uploads.append((name, context.blobs.path(file.digest)) if file.digest else text_upload(name, file.text or ""))
    return uploads
