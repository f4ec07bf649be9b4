"""Remove the trials and the dropped files that an editor which was closed has left."""

from datetime import timedelta

from sqlalchemy import delete

from ..models.base import now
from ..models.campaigns import Campaign
from ..models.editor import Attachment
from ..web.context import Context

_TRIALS, _ATTACHMENTS = timedelta(hours=1), timedelta(days=7)


def clean_up_editor(context: Context) -> None:
    trials = delete(Campaign).where(Campaign.kind == "trial", Campaign.created_at < now() - _TRIALS)
    attachments = delete(Attachment).where(Attachment.created_at < now() - _ATTACHMENTS)
    with context.database.write() as session:
        digests = [digest for files in session.scalars(trials.returning(Campaign.files)) for digest in files.values()]
        digests += session.scalars(attachments.returning(Attachment.digest))
    if digests:
        context.files.remove_unreferenced(digests)
