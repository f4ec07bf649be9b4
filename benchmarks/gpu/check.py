"""Try the engine on this machine's GPU, or on the device that is named, and write gpu-check.md.

It goes on past failures, and ends within eight minutes for each language.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from halfweave.backends.registry import LANGUAGE_NAMES, backend_for
from halfweave.core.devices import Device
from halfweave.runner.parent.language import language_of_target
from halfweave.runner.target import Target

from ..common import ROOT
from ..peer import KERNELS

_CONTRACT = "tests/backends/test_contract.py"
_TESTS = {
    "opencl": (
        "tests/test_cases.py::test_matvec_equals_numpy_bit_for_bit",
        "tests/test_cases.py::test_heat_computes_the_heat_equation",
        _CONTRACT,
        *(f"tests/transforms/test_{name}.py" for name in ("rounding", "generated_kernels", "vectors")),
    ),
    "cuda": (_CONTRACT, "tests/backends/test_cuda_contract.py"),
}
_CONFINED_TESTS = {
    "opencl": "tests/runner/test_devices.py::test_a_confined_runner_measures",
    "cuda": "tests/runner/test_cuda_devices.py::test_a_confined_runner_measures_and_outlives_a_poisoned_context",
}
_METERED = {"opencl": ("stencil", "*=float"), "cuda": ("cuda-stencil", "*=half")}  # an example, and its variant
# In seconds.
_ALL = 445  # for a language's parts, which come after the listing
_LISTING, _DOCTOR, _PROFILE, _TESTING, _RECORDING, _METER, _CONFINED = 30, 40, 30, 150, 30, 35, 40
_EXAMPLE, _SEARCH, _BESIDE_PEER, _BESIDE_EMULATOR = 24, 12, 25, 60
_VERDICTS = {True: "passed", False: "FAILED", None: "not tried"}


class Part(NamedTuple):
    title: str
    passed: bool | None  # None if there was nothing to try, or no time
    seconds: float
    output: str


class Check:
    """Of one language."""

    def __init__(self, language: str) -> None:
        self.language = language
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

    def devices(self) -> list[Device]:
        """Those that work, in any language."""
        listing = self.run("", _LISTING, "halfweave", "devices", "--json")
        listed = json.loads(listing.output)["devices"] if listing.passed else []
        return [Device(**fields) for fields in listed if fields["problem"] is None]

    def parts(self, device: Device | None, emulator: Device | None) -> Iterator[Part]:
        machine = self.run("The machine", _DOCTOR, "halfweave", "doctor")
        if device is None:
            yield machine
            yield Part("The device", False, 0, "None works, or none matches. The doctor tells why.")
            return
        number = str(device.number)
        yield machine._replace(passed=machine.passed and f"device {number}: it works confined" in machine.output)
        yield self.run("The profile", _PROFILE, "halfweave", "devices", "--profile", "--device", number)
        yield from self._tests(number)
        if self.language == "opencl":
            yield self.run("The recordings", _RECORDING, f"{__package__}.recording", number)
        yield self._meter(device)
        for campaign in self._examples():
            words = ("tune", str(campaign), "--seconds", str(_SEARCH), "--device", number)
            yield self.run(f"The example {campaign.parent.name}", _EXAMPLE, "halfweave", *words)
        yield from self._beside_peer(number) if self.language == "opencl" else self._beside_emulator(number, emulator)

    def _tests(self, number: str) -> Iterator[Part]:
        # On a GPU the tests mostly wait for the compiler, which runs on the host.
        processes = ("-n", str(min(len(os.sched_getaffinity(0)), 8)))
        pytest = ("pytest", "-q", "--tb=short", "-p", "no:cacheprovider")
        settings = {"HALFWEAVE_TEST_DEVICE": number, "HALFWEAVE_TEST_NO_SKIPS": "1"}
        tests = _TESTS[self.language]
        yield self.run("Bit for bit, and the back end", _TESTING, *pytest, *processes, *tests, **settings)
        yield self.run("A confined campaign", _CONFINED, *pytest, _CONFINED_TESTS[self.language], **settings)

    def _examples(self) -> list[Path]:
        campaigns = sorted(ROOT.glob("examples/*/campaign.toml"))
        return [campaign for campaign in campaigns if language_of_target(Target.at(campaign)) == self.language]

    def _meter(self, device: Device) -> Part:
        if device.meter is None:
            return Part("The meter", None, 0, f"There is none: {device.no_meter}.")
        example, setting = _METERED[self.language]
        words = ("run", f"examples/{example}/campaign.toml", "--set", setting, "--device", str(device.number))
        part = self.run("The meter", _METER, "halfweave", *words)
        return part._replace(passed=part.passed and f" by {device.meter}," in part.output)

    def _beside_peer(self, number: str) -> Iterator[Part]:
        for name in KERNELS:
            module = f"{__package__}.beside_peer"
            yield self.run(f"Beside Kernel Tuner: {name}", _BESIDE_PEER, module, name, HALFWEAVE_DEVICE=number)

    def _beside_emulator(self, number: str, emulator: Device | None) -> Iterator[Part]:
        for campaign in self._examples():
            title = f"Beside the emulator: {campaign.parent.name}"
            if emulator is None:
                yield Part(title, None, 0, "There is no emulator, which needs an OpenCL runtime for the processor.")
            else:
                yield self.run(title, _BESIDE_EMULATOR, f"{__package__}.beside_emulator", campaign, number)


def chosen_devices(devices: Sequence[Device], wish: str, languages: Sequence[str]) -> dict[str, Device | None]:
    """By language. One that the wished-for device cannot run is left out, and None stands for a failure."""
    fitting = [device for device in devices if (device.answers_to(wish) if wish else device.kind == "gpu")]
    first = {name: next((device for device in fitting if name in device.languages), None) for name in languages}
    if not wish and any("NVIDIA" in device.model for device in fitting):  # which has to run all of them
        return first
    return {name: device for name, device in first.items() if device} or {languages[0]: None}


def _section(language: str, device: Device | None, parts: list[Part], seconds: float) -> str:
    lines = [f"# {backend_for(language).title}: {device.model if device else 'no device'}", ""]
    lines += [f"Checked on {time.strftime('%Y-%m-%d')}, in {seconds:.0f} s."]
    lines += ["", "| Part | Result | Seconds |", "|---|---|---|"]
    lines += [f"| {part.title} | {_VERDICTS[part.passed]} | {part.seconds:.0f} |" for part in parts]
    for part in parts:
        lines += ["", f"## {part.title}", "", "```", part.output.rstrip(), "```"]
    return "\n".join([*lines, ""])


def _check(wish: str, languages: Sequence[str], report: Path) -> bool:
    devices = Check(languages[0]).devices()
    emulator = next((device for device in devices if device.emulated), None)
    sections, passed = {}, True
    for language, device in chosen_devices(devices, wish, languages).items():
        check, parts = Check(language), []
        for part in check.parts(device, emulator):
            print(f"{_VERDICTS[part.passed]:10}{language:8}{part.title}, {part.seconds:.0f} s", flush=True)
            parts.append(part)
            passed = passed and part.passed is not False
            # After each part, in case the node's time runs out first.
            sections[language] = _section(language, device, parts, time.monotonic() - check.started)
            report.write_text("\n".join(sections.values()), encoding="utf-8")
    return passed


def main() -> bool:
    parser = argparse.ArgumentParser(prog="make gpu-check", description=__doc__)
    parser.add_argument("device", nargs="*", help="as --device; by default the first GPU")
    parser.add_argument("--language", choices=LANGUAGE_NAMES, help="by default each that the device runs")
    parser.add_argument("--output", type=Path, default=ROOT, metavar="FOLDER", help="for the report")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    report = arguments.output / "gpu-check.md"
    languages = [arguments.language] if arguments.language else LANGUAGE_NAMES
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch  # so that all is measured now
        passed = _check(" ".join(arguments.device), languages, report)
    print(f"Wrote {report}")
    return passed


if __name__ == "__main__":
    sys.exit(not main())
