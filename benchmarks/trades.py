"""What cutting stragglers gains, what checksums cost, and what they may miss."""

import re
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import Any

from halfweave.core.variants import Variant
from halfweave.measure.timing import Interval, speedup_of
from halfweave.report import wording
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from tests.support import SILENT, Lab, any_device

from .common import ROOT, Figures, cold_command

_GAIN, _DECIBELS = 4, 30
_MOST_COST = {1024: 0.10, 4096: 0.03}
_PRODUCTS = {"the example": "examples/protected", "blocked for caches too": "benchmarks/kernels/packed"}
_PROTECT, _FLOAT_LIMIT = "protect-product=checksums", 1e-3
_FORMATS = {
    "double": ["*=double"],
    "float": [],
    "half matrices, sums in float": ["a=half", "b=half", "c=half"],
    "bfloat16 matrices, sums in float": ["a=bfloat16", "b=bfloat16", "c=bfloat16"],
    "half": ["*=half"],
    "bfloat16": ["*=bfloat16"],
}


def stragglers() -> Figures:
    results = cold_command("tune", ROOT / "examples" / "fractal" / "campaign.toml").document
    variants = {one["id"]: one for one in results["variants"]}
    best, original = variants[results["best"]], Variant(**variants[results["original"]])
    gain = Interval(**best["speedup_from"]["stragglers"])
    yield f"{wording.changes(Variant(**best), original)}: {wording.speedup(Interval(**best['speedup']))}", None
    yield (
        f"the cut alone gives {wording.speedup(gain)} at {best['error']:.1f} dB",
        gain.value >= _GAIN and best["error"] >= _DECIBELS,
    )
    for what, ending in (("by chance", ":0.9:run-out"), ("by chance", ":0.5:run-out"), ("keeping the count", ":keep")):
        good = (one for one in variants.values() if one["within_budget"])
        own = [one for one in good if any(str(value).endswith(ending) for value in one["parameters"].values())]
        fastest = max(own, key=lambda one: one["speedup"]["value"], default=None)
        told = fastest and f"{fastest['speedup']['value']:.2f}× at {fastest['error']:.1f} dB"
        yield f"{what} ({ending[1:]}): {told or 'none meets the budget'}", None


def _executables(folder: str, n: int, *variants: list[str]) -> list[Executable]:
    device = any_device()
    with tempfile.TemporaryDirectory() as scratch:
        file = shutil.copytree(ROOT / folder, Path(scratch, "copy")) / "campaign.toml"
        file.write_text(re.sub(r"(?m)^n = \d+", f"n = {n}", file.read_text()))
        loaded: Any = Lab(Path(scratch), device).load(file)
        memory, builds = loaded.memory(), Builds(device.context)
        return [Executable("it", loaded.woven(*one), loaded.problem.plan, builds, memory, SILENT) for one in variants]


def checksums() -> Figures:
    for name, folder in _PRODUCTS.items():
        for n, most in _MOST_COST.items():
            bare, protected = _executables(folder, n, [], [_PROTECT])
            assert protected.protector is not None
            before, after, inside = [], [], []
            for _ in range(200 if n < 2000 else 16):
                before.append(bare.run())
                after.append(protected.run())
                inside.append(protected.protector.product_seconds)
            # Two passes of a long product differ by more than its checksums take, so it is also set against itself.
            within, between = (speedup_of(after[1:], others[1:]) for others in (inside, before))
            seconds = statistics.median(before)
            product = f"{name}, n = {n}, {wording.duration(seconds)} or {2e-9 * n**3 / seconds:.0f} GFLOP/s"
            told = (f"{one.value - 1:.1%} ({one.low - 1:.1%} to {one.high - 1:.1%})" for one in (within, between))
            yield (
                f"{product}: checksums add {' within a pass, and '.join(told)} between passes",
                max(within.value, between.low) - 1 < most,
            )


def unseen() -> Figures:
    for name, settings in _FORMATS.items():
        for n in _MOST_COST if name == "float" else (1024,):
            [protected] = _executables(_PRODUCTS["the example"], n, [*settings, _PROTECT])
            assert protected.protector is not None
            limit = protected.protector.survey(protected.run).unseen
            met = limit is not None and limit < _FLOAT_LIMIT if name == "float" else None
            yield f"{name}, n = {n}: an unseen fault is under {wording.figure(limit)} of the RMS", met
