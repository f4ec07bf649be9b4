"""Try the engine on this machine's GPU, or on the device that is named, and write gpu-check.md.

It goes on past failures, and ends within eight minutes.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from halfweave.core.devices import Device

from ..common import ROOT
from ..peer import KERNELS

_TESTS = (
    "tests/test_cases.py::test_matvec_equals_numpy_bit_for_bit",
    "tests/test_cases.py::test_heat_computes_the_heat_equation",
    "tests/backends/test_contract.py",
    *(f"tests/transforms/test_{name}.py" for name in ("rounding", "generated_kernels", "vectors")),
)
_CONFINED_TEST = "tests/runner/test_devices.py::test_a_confined_runner_measures"
# In seconds.
_ALL = 470
_LISTING, _DOCTOR, _PROFILE, _TESTING, _RECORDING, _METER, _CONFINED = 20, 30, 30, 150, 30, 35, 30
_EXAMPLE, _SEARCH, _BESIDE_PEER = 24, 12, 25
_VERDICTS = {True: "passed", False: "FAILED", None: "not tried"}


class Part(NamedTuple):
    title: str
    passed: bool | None  # None if there was nothing to try, or no time
    seconds: float
    output: str


class Check:
    def __init__(self) -> None:
        self.started = time.monotonic()

    def run(self, title: str, limit: float, *words: str | Path, **environment: str) -> Part:
        started = time.monotonic()
        if started + limit > self.started + _ALL:
            return Part(title, None, 0, "The check's time was nearly over.")
        command = [sys.executable, "-m", *map(str, words)]
        settings = {**os.environ, "COLUMNS": "180", **environment}
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdout=pipe, stderr=pipe, text=True, cwd=ROOT, env=settings, start_new_session=True
        ) as process:
            try:
                output, errors = process.communicate(timeout=limit)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                output, errors = process.communicate()
                errors += f"\nIt did not end within {limit} s."
        passed = process.returncode == 0
        return Part(title, passed, time.monotonic() - started, output if passed else output + errors)

    def device(self, wish: str | None) -> Device | None:
        listing = self.run("", _LISTING, "halfweave", "devices", "--json")
        for fields in json.loads(listing.output)["devices"] if listing.passed else []:
            device = Device(**fields)
            fits = device.answers_to(wish) if wish else device.kind == "gpu"
            if fits and device.problem is None:
                return device
        return None

    def parts(self, device: Device | None) -> Iterator[Part]:
        machine = self.run("The machine", _DOCTOR, "halfweave", "doctor")
        if device is None:
            yield machine
            yield Part("The device", False, 0, "None works, or none matches. The doctor tells why.")
            return
        number = str(device.number)
        yield machine._replace(passed=machine.passed and f"device {number}: it works confined" in machine.output)
        yield self.run("The profile", _PROFILE, "halfweave", "devices", "--profile", "--device", number)
        # On a GPU the tests mostly wait for the compiler, which runs on the host.
        processes = min(len(os.sched_getaffinity(0)), 8)
        pytest = ("pytest", "-q", "--tb=short", "-p", "no:cacheprovider")
        settings = {"HALFWEAVE_TEST_DEVICE": number, "HALFWEAVE_TEST_NO_SKIPS": "1"}
        yield self.run("Bit for bit, and the back end", _TESTING, *pytest, "-n", str(processes), *_TESTS, **settings)
        yield self.run("A confined campaign", _CONFINED, *pytest, _CONFINED_TEST, **settings)
        yield self.run("The recordings", _RECORDING, f"{__package__}.recording", number)
        yield self._meter(device)
        for campaign in sorted(ROOT.glob("examples/*/campaign.toml")):
            words = ("tune", str(campaign), "--seconds", str(_SEARCH), "--device", number)
            yield self.run(f"The example {campaign.parent.name}", _EXAMPLE, "halfweave", *words)
        for name in KERNELS:
            module = f"{__package__}.beside_peer"
            yield self.run(f"Beside Kernel Tuner: {name}", _BESIDE_PEER, module, name, HALFWEAVE_DEVICE=number)

    def _meter(self, device: Device) -> Part:
        if device.meter is None:
            return Part("The meter", None, 0, f"There is none: {device.no_meter}.")
        words = ("run", "examples/stencil/campaign.toml", "--set", "*=float", "--device", str(device.number))
        part = self.run("The meter", _METER, "halfweave", *words)
        return part._replace(passed=part.passed and f" by {device.meter}," in part.output)


def _report(device: Device | None, parts: list[Part], seconds: float) -> str:
    lines = [f"# {device.model if device else 'No device'}", ""]
    lines += [f"Checked on {time.strftime('%Y-%m-%d')}, in {seconds:.0f} s."]
    lines += ["", "| Part | Result | Seconds |", "|---|---|---|"]
    lines += [f"| {part.title} | {_VERDICTS[part.passed]} | {part.seconds:.0f} |" for part in parts]
    for part in parts:
        lines += ["", f"## {part.title}", "", "```", part.output.rstrip(), "```"]
    return "\n".join([*lines, ""])


def main() -> bool:
    parser = argparse.ArgumentParser(prog="make gpu-check", description=__doc__)
    parser.add_argument("device", nargs="*", help="as --device; by default the first GPU")
    parser.add_argument("--output", type=Path, default=ROOT, metavar="FOLDER", help="for the report")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    report = arguments.output / "gpu-check.md"
    check, parts = Check(), []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that all is measured now
        device = check.device(" ".join(arguments.device))
        for part in check.parts(device):
            print(f"{_VERDICTS[part.passed]:10}{part.title}, {part.seconds:.0f} s", flush=True)
            parts.append(part)
            # After each part, in case the node's time runs out first.
            report.write_text(_report(device, parts, time.monotonic() - check.started), encoding="utf-8")
    print(f"Wrote {report}")
    return all(part.passed is not False for part in parts)


if __name__ == "__main__":
    sys.exit(not main())
