"""Tune a kernel on this machine."""

import os
from dataclasses import replace
from typing import Unpack

from halfweave.core.disk import naming_full_disk
from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner

from .arguments import Arguments
from .campaign_files import lay_out, without_file_name
from .functions import checked_metric
from .offline import OfflineSearch
from .options import Options, Size, Source
from .result import Result
from .workspace import Workspace


@naming_full_disk()
def tune(
    source: Source,
    args: Arguments | None = None,
    size: Size | None = None,
    *,
    device: str | int | None = None,
    **options: Unpack[Options],
) -> Result:
    """Search for the variants of a kernel that trade error for speed best.

    `source` is the kernel's text, or the path of a campaign file. `args` are its arguments, in order or by name: NumPy
    arrays and numbers. `size` is the launch's global size. The arrays are not changed. Most useful among the rest:

    - `budget`: the error that is allowed, by default as NRMSE against the same kernel in double
    - `reference`: a function that takes arguments by name, and returns the right output
    - `metric`: a name, or a function of (got, reference) that is larger for worse
    - `search`: as in a campaign file, such as {"seconds": 30}
    """
    workspace = Workspace()
    with without_file_name(source), Runner() as runner:
        runner.warm_up(with_device=True)
        if device is None:
            device = os.environ.get("HALFWEAVE_DEVICE") or None
        chosen = runner.choose_device(None if device is None else str(device))
        target = lay_out(workspace, runner, source, args, size, options)
        metric = options.get("metric")
        if callable(metric):
            runner.judge_by(checked_metric(metric))
        setup = Setup(summary=runner.parse(target), device=chosen)
        record = OfflineSearch(runner, target, setup).run(lambda _: None)
        if record.results.stopped is None:
            raise KeyboardInterrupt
        # The result outlives the runner that weaves them.
        exports = {key: record.export_of(key) for key in record.results.history.latest}
    return Result(replace(record, export_of=exports.get), workspace)
