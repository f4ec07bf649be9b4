"""Tune through a server, and put results there for a team."""

import os
from pathlib import Path
from typing import Any, Self, Unpack
from urllib.parse import urlsplit

from halfweave.core.errors import InputError
from halfweave.results.record import named_together
from halfweave.runner.handle import Runner

from .arguments import Arguments
from .campaign_files import in_callers_words, stored_campaign, write_campaign
from .connection import LOCAL_SERVER, Connection
from .options import Options, Size, Source, checked_options, is_campaign
from .python_steps import with_named_steps
from .result import PathLike, Result, load
from .workspace import Workspace

_NO_PYTHON = "a server runs no Python of yours; use `halfweave.tune`, and `upload` its result"


def _id_of(campaign: str) -> str:
    """A campaign's id, which may be given as the address of its page."""
    return urlsplit(campaign).path.rpartition("/")[2]


class Client:
    """A connection to a Halfweave server."""

    def __init__(self, server: str | None = None, token: str | None = None, *, team: str | None = None) -> None:
        """The defaults are HALFWEAVE_SERVER, HALFWEAVE_TOKEN and HALFWEAVE_TEAM."""
        token = token or os.environ.get("HALFWEAVE_TOKEN")
        if not token:
            raise InputError("give it, or set HALFWEAVE_TOKEN; your account page makes one", "token")
        self._connection = Connection(server or os.environ.get("HALFWEAVE_SERVER") or LOCAL_SERVER, token)
        self._team = team or os.environ.get("HALFWEAVE_TEAM")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def tune(
        self,
        source: Source,
        args: Arguments | None = None,
        size: Size | None = None,
        *,
        device: str | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """As `halfweave.tune`, on a worker's device."""
        return self.wait(self.submit(source, args, size, device=device, **options))

    def submit(
        self,
        source: Source,
        args: Arguments | None = None,
        size: Size | None = None,
        *,
        device: str | None = None,
        **options: Unpack[Options],
    ) -> str:
        """As `tune`, but gives the campaign's id at once."""
        options = with_named_steps(checked_options(options))
        if callable(options.get("metric")):
            raise InputError(_NO_PYTHON, "metric")
        if options.get("functions"):
            raise InputError(_NO_PYTHON, "steps")
        workspace = Workspace()
        with in_callers_words(source), Runner() as runner:
            if is_campaign(source):
                target = stored_campaign(workspace, source, args, size, options).target
            else:
                target = write_campaign(workspace, runner, source, args, size, options)
            paths = [target.folder.path(name) for name in (target.file, *runner.parse(target).files)]
        file, files = named_together(paths[0], paths)
        return str(self._connection.send_campaign(file, files, self._team, device)["id"])

    def status(self, campaign: str) -> dict[str, Any]:
        return dict(self._connection.request("GET", f"/campaigns/{_id_of(campaign)}").json())

    def wait(self, campaign: str) -> Result:
        """Wait until the campaign is done. If this is interrupted, the campaign goes on."""
        self._connection.await_end(_id_of(campaign), lambda _: None)
        return self.result(campaign)

    def result(self, campaign: str) -> Result:
        """The campaign's results as they stand."""
        campaign = _id_of(campaign)
        workspace = Workspace()
        path = workspace.path / "campaign.zip"
        path.write_bytes(self._connection.request("GET", f"/campaigns/{campaign}/archive").content)
        result = load(path)
        result.url = self._connection.page_of(campaign)
        return result

    def upload(self, result: Result | PathLike) -> str:
        """Store a result that was made offline, or its archive. Gives the address of its page."""
        workspace = Workspace()
        if isinstance(result, Result):
            path = workspace.path / "results.zip"
            result.save(path)
        else:
            path = Path(result)
        return self._connection.page_of(self._connection.send_results(path, self._team)["id"])
