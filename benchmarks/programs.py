"""What `capture` and `apply` cost a program, by its own clock, and what the whole commands take."""

import statistics
import tempfile
import time
from pathlib import Path

from tests.capture.programs import around, compiled, exported, output_of
from tests.support import any_device

from .common import Figures

SOURCE = Path(__file__).with_name("kernels") / "launches.c"
LAUNCHES, RUNS = 20_000, 11
BYTES = 2**28  # as in that program


def run() -> Figures:
    device = any_device().description
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = compiled(SOURCE, folder / "launches")
        launching, moving = ([program, device.platform, task] for task in ("launch", "move"))

        alone, captured, processes, commands = [], [], [], []
        for _ in range(RUNS):
            started = time.monotonic()
            alone.append(float(output_of(launching)))
            between = time.monotonic()
            captured.append(float(around(launching, "capture", "--out", folder / "captured").stdout))
            processes.append(between - started)
            commands.append(time.monotonic() - between)
        ratio = statistics.median(captured) / statistics.median(alone)
        lines = len((folder / "captured" / "campaign.toml").read_text().splitlines())
        yield (
            f"{LAUNCHES:,} launches take {statistics.median(alone):.2f} s, and {ratio:.2f}× that if captured",
            ratio <= 2,
        )
        process, command = statistics.median(processes), statistics.median(commands)
        yield f"  the whole process takes {process:.2f} s, and `capture` with its replay {command:.2f} s", None
        yield f"their campaign has {lines} lines", lines < 200

        for format_ in ("float", "half"):
            shipped = exported(
                folder / "captured", folder / format_, device.platform, f"from={format_}", f"to={format_}"
            )
            added = statistics.median(
                (float(around(launching, "apply", shipped).stdout) - float(output_of(launching))) / LAUNCHES
                for _ in range(RUNS)
            )
            yield f"with buffers in {format_}, `apply` adds {added * 1e6:.1f} µs to a launch", added < 10e-6
            runs = [around(moving, "apply", shipped).stdout.split() for _ in range(RUNS)]
            for title, seconds in zip(("writes", "reads"), zip(*runs, strict=True), strict=True):
                rate = BYTES / statistics.median(map(float, seconds)) / 1e9
                yield f"  and it {title} {rate:.1f} GB of the program's doubles a second", rate >= 2
