"""The most memory that a search takes, over its campaign's declared buffers of 1 GiB."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from .common import Figures

DECLARED = 2**30
TARGET = 3
STREAM = """__kernel void k(__global const REAL *x, __global REAL *y)
{ size_t i = get_global_id(0); y[i] = 0.5f * x[i] + y[i]; }"""
IN_PLACE = """__kernel void k(__global REAL *y) { size_t i = get_global_id(0); y[i] = 0.5f * y[i] + 1; }"""
# Each has its source, its type, and its buffers' starts. One in float needs twice its bytes for the reference.
CAMPAIGNS: dict[str, tuple[str, str, dict[str, str | None]]] = {
    "an input and an output in double": (STREAM, "double", {"x": "uniform(1, 2)", "y": None}),
    "an input and an output in float": (STREAM, "float", {"x": "uniform(1, 2)", "y": None}),
    "one buffer in double, changed in place": (IN_PLACE, "double", {"y": "sin(i) + uniform(1, 2)"}),
    "one buffer in float, changed in place": (IN_PLACE, "float", {"y": "sin(i) + uniform(1, 2)"}),
}


def _campaign(folder: Path, source: str, real: str, starts: dict[str, str | None]) -> Path:
    count = DECLARED // len(starts) // (8 if real == "double" else 4)
    (folder / "k.cl").write_text(source.replace("REAL", real))
    document = {
        "source": "k.cl",
        "buffers": {name: {"shape": [count], "init": start, "output": name == "y"} for name, start in starts.items()},
        "steps": [{"kernel": "k", "args": list(starts), "global": [count]}],
        "quality": {"budget": 1e-3},
    }
    (folder / "campaign.json").write_text(json.dumps(document))
    return folder / "campaign.json"


def _peak_below(pid: int) -> int:
    """The sum of the most bytes that the process and each of its descendants has had resident, with mapped files."""
    peak = 0
    with suppress(OSError, IndexError):
        peak = 1024 * int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            peak += sum(_peak_below(int(child)) for child in children.read_text().split())
    return peak


def run() -> Figures:
    for title, parts in CAMPAIGNS.items():
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
            campaign = _campaign(Path(folder), *parts)
            command = [sys.executable, "-m", "halfweave", "tune", str(campaign), "--fresh", "--json"]
            started, peak = time.monotonic(), 0
            with subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL) as process:
                while process.poll() is None:
                    peak = max(peak, _peak_below(process.pid))
                    time.sleep(0.05)
            output.seek(0)
            results = json.load(output)
        best = next(variant for variant in results["variants"] if variant["id"] == results["best"])
        search = f"{len(results['variants'])} variants in {time.monotonic() - started:.0f} s"
        ratio = peak / DECLARED
        yield f"{title}: {ratio:.2f}× ({search}, the best at {best['speedup']['value']:.2f}×)", ratio <= TARGET
