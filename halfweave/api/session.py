"""Get from what `tune`, `run` and `check` are given to a campaign that a device has loaded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner

from .arguments import Arguments
from .campaign_files import in_callers_words, stored_campaign, write_campaign
from .campaigns import CampaignFiles, is_archive, spellings_of
from .exported import ExportedVariant
from .kernel_source import language_for
from .metrics import with_callers_metric
from .options import Options, Size, Source, checked_options, is_campaign
from .python_steps import checked_step, with_named_steps
from .workspace import Workspace


class Session(NamedTuple):
    runner: Runner
    workspace: Workspace
    files: CampaignFiles
    setup: Setup


@contextmanager
def open_session(
    source: Source,
    args: Arguments | None,
    size: Size | None,
    device: str | int | None,
    options: Options,
    *,
    against: ExportedVariant | None = None,
    largest_copy: int | None = None,
) -> Iterator[Session]:
    """`against` takes the place of an archive's own export."""
    options = with_named_steps(checked_options(options))
    functions = {name: checked_step(name, function) for name, function in options.get("functions", {}).items()}
    wish = (os.environ.get("HALFWEAVE_DEVICE") or None) if device is None else str(device)
    workspace = Workspace()
    with in_callers_words(source), Runner() as runner:
        runner.call_for_steps(functions)
        runner.warm_up(with_device=True)
        if is_campaign(source):
            files = stored_campaign(workspace, source, args, size, options, largest_copy)
            files = files._replace(exported=against or files.exported)
            setup = files.load(runner, wish, functions)
            if not is_archive(Path(source)):
                workspace.originals += files.paths(setup)
                workspace.has_users_campaign = True
        else:
            chosen = runner.choose_device(wish, spellings_of(against), language_for(source, options).name)
            files = CampaignFiles(write_campaign(workspace, runner, source, args, size, options), against)
            setup = Setup(summary=runner.parse(files.target), device=chosen)
            files.check_has_functions(setup, functions)
        yield Session(runner, workspace, files, with_callers_metric(runner, setup, options))
