"""What the API says of any stored version."""

from datetime import datetime

from ..schemas import Out


class VersionOut(Out):
    id: str
    team_id: str
    name: str
    version: int
    created_at: datetime
