"""What cutting stragglers gains, what checksums cost, and what they may miss."""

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
from tests.support import SILENT, Lab, any_device, with_constant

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
    variants = {variant["id"]: variant for variant in results["variants"]}
    best, original = variants[results["best"]], Variant(**variants[results["original"]])
    gain = Interval(**best["speedup_from"]["stragglers"])
    yield f"{wording.changes(Variant(**best), original)}: {wording.speedup(Interval(**best['speedup']))}", None
    yield (
        f"the cut alone gives {wording.speedup(gain)} at {best['error']:.1f} dB",
        gain.value >= _GAIN and best["error"] >= _DECIBELS,
    )
    for what, ending in (("by chance", ":0.9:run-out"), ("by chance", ":0.5:run-out"), ("keeping the count", ":keep")):
        with_such_cut = [
            variant
            for variant in variants.values()
            if variant["within_budget"] and any(str(value).endswith(ending) for value in variant["parameters"].values())
        ]
        figure = "none meets the budget"
        if with_such_cut:
            fastest = max(with_such_cut, key=lambda variant: variant["speedup"]["value"])
            figure = f"{fastest['speedup']['value']:.2f}× at {fastest['error']:.1f} dB"
        yield f"{what} ({ending[1:]}): {figure}", None


def _executables(folder: str, n: int, *variants: list[str]) -> list[Executable]:
    device = any_device()
    with tempfile.TemporaryDirectory() as scratch:
        file = shutil.copytree(ROOT / folder, Path(scratch, "copy")) / "campaign.toml"
        file.write_text(with_constant(file.read_text(), "n", n))
        loaded: Any = Lab(Path(scratch), device).load(file)
        memory, builds = loaded.memory(), Builds(device.context)
        plan = loaded.problem.plan
        return [Executable("it", loaded.woven(*settings), plan, builds, memory, SILENT) for settings in variants]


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
            within, between = speedup_of(after[1:], inside[1:]), speedup_of(after[1:], before[1:])
            seconds = statistics.median(before)
            product = f"{name}, n = {n}, {wording.duration(seconds)} or {2e-9 * n**3 / seconds:.0f} GFLOP/s"
            yield (
                f"{product}: checksums add {_added(within)} within a pass, and {_added(between)} between passes",
                max(within.value, between.low) - 1 < most,
            )


def _added(ratio: Interval) -> str:
    return f"{ratio.value - 1:.1%} ({ratio.low - 1:.1%} to {ratio.high - 1:.1%})"


def unseen() -> Figures:
    for name, settings in _FORMATS.items():
        has_target = name == "float"
        sizes = list(_MOST_COST) if has_target else [1024]
        for n in sizes:
            [protected] = _executables(_PRODUCTS["the example"], n, [*settings, _PROTECT])
            assert protected.protector is not None
            limit = protected.protector.survey(protected.run).unseen
            met = None
            if has_target:
                met = limit is not None and limit < _FLOAT_LIMIT
            yield f"{name}, n = {n}: an unseen fault is under {wording.figure(limit)} of the RMS", met
