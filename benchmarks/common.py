"""What the benchmarks share: the form of their figures, and a way to time a whole command."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from halfweave.core.variants import Variant

ROOT = Path(__file__).parent.parent
SEEDS = (0, 1, 2)
# Each figure in words, and whether it meets its target, if it has one.
Figures = Iterator[tuple[str, bool | None]]


class Finished(NamedTuple):
    document: Any
    seconds: float  # from the start of the process to its end
    peak: int  # bytes: the sum of its and its children's largest resident sizes


def kept(name: str, run: Callable[[], Any]) -> Any:
    """With HALFWEAVE_BENCHMARK_DIR, a benchmark that was cut short goes on from the runs that it had finished."""
    folder = os.environ.get("HALFWEAVE_BENCHMARK_DIR")
    if not folder:
        return run()
    path = Path(folder, f"{name}.json")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run()))
    return json.loads(path.read_text())


def variant_of(entry: Any) -> Variant:
    """From its entry in a search's results."""
    return Variant.model_validate(entry)


def cold_command(*arguments: str | Path) -> Finished:
    """Run `halfweave` with an empty cache, so its time includes probing the device."""
    command = [sys.executable, "-m", "halfweave", *map(str, arguments), "--json"]
    peaks: dict[str, int] = {}
    ended = threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(0.25):
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                for watched in (str(pid), *children):
                    status = Path(f"/proc/{watched}/status").read_text()
                    peaks[watched] = 1024 * int(status.split("VmHWM:")[1].split()[0])

    with tempfile.TemporaryDirectory() as cache:
        started, pipe = time.monotonic(), subprocess.PIPE
        environment = {**os.environ, "XDG_CACHE_HOME": cache}
        with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, env=environment) as process:
            threading.Thread(target=watch, args=(process.pid,)).start()
            try:
                output, errors = process.communicate()
            finally:
                ended.set()
        seconds = time.monotonic() - started
    if process.returncode:
        sys.exit(errors)
    return Finished(json.loads(output), seconds, sum(peaks.values()))
