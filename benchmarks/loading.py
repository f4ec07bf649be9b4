"""The memory and the time that a CSV of 200 MB takes to load."""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .common import Figures

_BYTES = 200 * 10**6
_ROWS = 20_000  # that are made, and then written again and again
_LOAD = """
import pathlib, re, time
from halfweave.core.folder import Folder
from halfweave.problem.problem import Problem
started = time.perf_counter()
Problem.read(Folder(pathlib.Path()), "campaign.json", (), None)
print(time.perf_counter() - started, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def _rows(values: np.ndarray, format_: str, end: str = "\n") -> str:
    return "".join(",".join(format_ % value for value in row) + end for row in values.tolist())


def run() -> Figures:
    random = np.random.default_rng(0)
    kinds: dict[str, tuple[str, Callable[[], str]]] = {
        "NumPy's default of 19 digits": ("double", lambda: _rows(random.normal(size=(_ROWS, 8)), "%.18e")),
        "three decimals": ("double", lambda: _rows(random.random((_ROWS, 8)), "%.3f")),
        "one column": ("double", lambda: _rows(random.random((_ROWS, 1)), "%.6f")),
        "one line": ("double", lambda: _rows(random.random((_ROWS, 8)), "%.6f", end=",")),
        "single digits, into floats": ("float", lambda: _rows(random.integers(2, 10, (_ROWS, 64)), "%d")),
        "single digits, into doubles": ("double", lambda: _rows(random.integers(2, 10, (_ROWS, 64)), "%d")),
    }
    campaign = {
        "source": "k.cl",
        "buffers": {"x": {"file": "x.csv", "output": True}},
        "steps": [{"kernel": "k", "args": ["x"], "global": 1}],
    }
    for name, (type_, make) in kinds.items():
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "k.cl").write_text(f"__kernel void k(__global {type_} *x) {{}}")
            Path(folder, "campaign.json").write_text(json.dumps(campaign))
            text = make()
            size = Path(folder, "x.csv").write_text(text * math.ceil(_BYTES / len(text)))
            seconds, kibibytes = subprocess.check_output([sys.executable, "-c", _LOAD], cwd=folder).split()
        ratio = int(kibibytes) * 1024 / size
        yield f"{name}: the whole process peaks at {ratio:.1f} times the file, after {float(seconds):.0f} s", ratio < 5
