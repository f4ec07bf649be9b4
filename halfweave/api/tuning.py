"""Tune a kernel on this machine."""

from dataclasses import replace
from typing import Unpack

from halfweave.core.disk import naming_full_disk

from .arguments import Arguments
from .offline import OfflineSearch
from .options import Options, Size, Source
from .result import Result
from .session import open_session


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

    `source` is the text or the path of an OpenCL or CUDA kernel, or the path of a campaign file or an archive. `args`
    are its arguments, in order or by name: NumPy arrays and numbers. `size` is an OpenCL launch's global size. The
    arrays are not changed. Most useful among the rest:

    - `grid`, `block`, `shared`: a CUDA launch's sizes, and the elements of its extern __shared__ array
    - `kernel`: which to launch, such as "reduce<float, 256>"
    - `symbols`: the data of CUDA's __constant__ and __device__ variables, by name
    - `budget`: the error that is allowed, by default as NRMSE against the same kernel in double
    - `reference`: a function that takes arguments by name, and returns the right output
    - `metric`: a name, or a function of (got, reference) that is larger for worse
    - `metric_name`: a name for that function, under which its measurements are reused
    - `search`: as in a campaign file, such as {"seconds": 30}
    """
    with open_session(source, args, size, device, options) as (runner, workspace, files, setup):
        record = OfflineSearch(runner, files.target, setup).run(lambda _: None)
        if record.results.stopped is None:
            raise KeyboardInterrupt
        # The result outlives the runner that weaves them.
        exports = {key: record.export_of(key) for key in record.results.history.latest}
    return Result(replace(record, export_of=exports.get), workspace)
