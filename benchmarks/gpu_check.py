"""Try the engine on this machine's GPU, or on the device that is named, and write gpu-check.md.

Each part has a time limit, and together they are under eight minutes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from halfweave.core.devices import Device

from .common import ROOT

_BIT_EXACT = (
    "tests/test_cases.py::test_matvec_equals_numpy_bit_for_bit",
    "tests/test_cases.py::test_heat_computes_the_heat_equation",
    *(f"tests/transforms/test_{name}.py" for name in ("rounding", "generated_kernels", "vectors")),
)
# In seconds.
_LISTING, _DOCTOR, _PROFILE, _TESTS, _METER = 20, 20, 30, 150, 35
_EXAMPLE, _SEARCH = 24, 12
_VERDICTS = {True: "passed", False: "FAILED", None: "not tried"}


class Part(NamedTuple):
    title: str
    passed: bool | None  # None if there was nothing to try
    seconds: float
    output: str


def _run(title: str, limit: float, *words: str | Path, **environment: str) -> Part:
    started = time.monotonic()
    command = [sys.executable, "-m", *map(str, words)]
    settings = {**os.environ, "COLUMNS": "180", **environment}
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=limit, cwd=ROOT, env=settings)
    except subprocess.TimeoutExpired:
        return Part(title, False, limit, f"It did not end within {limit} s.")
    passed = done.returncode == 0
    return Part(title, passed, time.monotonic() - started, done.stdout if passed else done.stdout + done.stderr)


def _device(wish: str | None) -> Device:
    listing = _run("", _LISTING, "halfweave", "devices", "--json")
    devices = [Device(**fields) for fields in json.loads(listing.output)["devices"]] if listing.passed else []
    for device in devices:
        fits = device.answers_to(wish) if wish else device.kind == "gpu"
        if fits and device.problem is None:
            return device
    missing = "device matches" if wish else "GPU"
    sys.exit(f"No working {missing}. `halfweave doctor` tells why; DEVICE= names another.")


def _example(campaign: Path, number: str, scratch: Path) -> Part:
    copy = Path(shutil.copytree(campaign.parent, scratch / campaign.parent.name)) / campaign.name
    document: Any = tomlkit.parse(copy.read_text())
    document.setdefault("search", {})["seconds"] = _SEARCH
    copy.write_text(tomlkit.dumps(document))
    return _run(f"The example {campaign.parent.name}", _EXAMPLE, "halfweave", "tune", copy, "--device", number)


def _meter(device: Device) -> Part:
    if device.meter is None:
        return Part("The meter", None, 0, f"There is none: {device.no_meter}.")
    words = ("run", "examples/stencil/campaign.toml", "--set", "*=float", "--device", str(device.number))
    part = _run("The meter", _METER, "halfweave", *words)
    return part._replace(passed=part.passed and f" by {device.meter}," in part.output)


def _parts(device: Device, scratch: Path) -> Iterator[Part]:
    number = str(device.number)
    yield _run("The machine", _DOCTOR, "halfweave", "doctor")
    yield _run("The profile", _PROFILE, "halfweave", "devices", "--profile", "--device", number)
    tests = ("pytest", "-q", "--tb=short", "-n", "2", *_BIT_EXACT)
    yield _run("Bit for bit", _TESTS, *tests, HALFWEAVE_TEST_DEVICE=number, HALFWEAVE_TEST_NO_SKIPS="1")
    yield _meter(device)
    for campaign in sorted(ROOT.glob("examples/*/campaign.toml")):
        yield _example(campaign, number, scratch)


def main(wish: str | None) -> bool:
    parts = []
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that all is measured now
        device = _device(wish)
        for part in _parts(device, Path(scratch)):
            print(f"{_VERDICTS[part.passed]:10}{part.title}, {part.seconds:.0f} s", flush=True)
            parts.append(part)
    lines = [f"# {device.model}", "", f"Checked on {time.strftime('%Y-%m-%d')}, in {time.monotonic() - started:.0f} s."]
    lines += ["", "| Part | Result | Seconds |", "|---|---|---|"]
    lines += [f"| {part.title} | {_VERDICTS[part.passed]} | {part.seconds:.0f} |" for part in parts]
    for part in parts:
        lines += ["", f"## {part.title}", "", "```", part.output.rstrip(), "```"]
    report = ROOT / "gpu-check.md"
    report.write_text("\n".join([*lines, ""]), encoding="utf-8")
    print(f"Wrote {report}")
    return all(part.passed is not False for part in parts)


if __name__ == "__main__":
    sys.exit(not main(" ".join(sys.argv[1:]) or None))
