"""Ways to reach the engine: in this process, which is quick, and through the command line."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tomlkit

from halfweave.api.exported import with_encodings
from halfweave.backends.registry import list_devices
from halfweave.core.cache_folder import cache_folder
from halfweave.core.folder import Folder
from halfweave.core.layouts import as_array
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.problem import Problem
from halfweave.problem.source_file import SourceFile
from halfweave.problem.summarise import summarise
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.device import OpenDevice
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from halfweave.runner.environment import child_environment

# It reads this as it loads. A runner has no cache either.
with mock.patch.dict(os.environ, PYOPENCL_NO_CACHE="1"):
    importlib.import_module("pyopencl")

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"
_WISH = os.environ.get("HALFWEAVE_TEST_DEVICE")
RUNTIMES = [_WISH] if _WISH else ["intel(r) opencl", "pocl"]
EVERY_FORMAT = ("double", "float", "half", "bfloat16")
SILENT = Channel(Path(os.devnull).open("w"), input)  # noqa: SIM115 (it lasts as long as the tests)


def unavailable(reason):
    if os.environ.get("HALFWEAVE_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def confinable(confinement):
    if reason := confinement.tried().problem:
        unavailable(reason)
    return confinement


@cache
def open_device(wish):
    scratch = cache_folder() / f"in-process-{os.getpid()}"
    scratch.mkdir(parents=True, exist_ok=True)
    # Drivers read these as they load. Commands that the tests start have to find the drivers by themselves.
    with mock.patch.dict(os.environ, child_environment(scratch)):
        for listed in list_devices():
            if listed.description.answers_to(wish):
                opened = OpenDevice(listed, cache_folder(), scratch, SILENT)
                opened.exclusive = nullcontext  # nothing is timed here
                return opened
    return None


def any_device():
    for runtime in RUNTIMES:
        if device := open_device(runtime):
            return device
    return unavailable("no OpenCL runtime is installed")


def first_runtime():
    """The value for --device that gives `any_device`."""
    return next(runtime for runtime in RUNTIMES if any_device().description.answers_to(runtime))


class Loaded:
    """A parsed campaign or source file, with short ways to weave and run its variants."""

    def __init__(self, problem, device):
        self.problem = problem
        self.device = device
        self.space = problem.space
        self.sites = {site.name: site for site in problem.space.sites}
        self.pins = {site.name: site.pinned for site in problem.space.sites if site.pinned}
        self.choices = {site.name: site.choices for site in problem.space.sites}

    def woven(self, *settings, arithmetic="float", encodings=None):
        capabilities = self.device.capabilities if self.device else Capabilities()
        variant = with_encodings(self.space.variant(settings, arithmetic), encodings or {})
        return self.problem.weave(variant, capabilities)

    def summary(self, device=None):
        return summarise(self.problem, device)

    def source(self, *settings, arithmetic="float"):
        return next(iter(self.woven(*settings, arithmetic=arithmetic).drop_in.values())).decode()

    def inputs(self):
        plan = self.problem.plan
        return {name: plan.start_of(name) for name in plan.inputs}

    def memory(self):
        return Memory(
            self.device, self.problem.plan, {name: input_.data() for name, input_ in self.problem.plan.inputs.items()}
        )

    def run(self, *settings, arithmetic="float", builds=None, encodings=None):
        """The output buffers, as `halfweave run --save` has them."""
        plan = self.problem.under(self.space.variant(settings, arithmetic).setting).plan
        woven = self.woven(*settings, arithmetic=arithmetic, encodings=encodings)
        executable = Executable("it", woven, plan, builds or Builds(self.device.context), self.memory(), SILENT)
        return {name: as_array(data, plan.shapes[name]) for name, data in executable.checked_outputs().items()}


class Lab:
    """A folder to write kernels and campaigns into, and maybe a device to run them on."""

    def __init__(self, folder, device):
        self.folder = folder
        self.device = device
        self._macros = device.macros if device else None

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def kernel(self, source, *options):
        self.write("k.cl", source)
        return Loaded(SourceFile(Folder(self.folder), "k.cl", options, self._macros), self.device)

    def load(self, path):
        return Loaded(Problem.read(Folder(path.parent), path.name, (), self._macros), self.device)

    def buffer_tables(self, buffers):
        tables = {}
        for name, buffer in buffers.items():
            if isinstance(buffer, np.ndarray):
                buffer = {"file": self.write(f"{name}.npy", buffer).name}
            elif isinstance(buffer, int):
                buffer = {"shape": buffer}
            tables[name] = {"output": name == "out", **buffer}
        return tables

    def campaign_file(self, source, buffers, /, args=None, size=1, local=None, **keys):
        """One launch of the kernel `k`, unless `steps` are given. A buffer may be an array; `out` is an output."""
        self.write("k.cl", source)
        tables = self.buffer_tables(buffers)
        launch = {"kernel": "k", "args": list(buffers) if args is None else args, "global": size, "local": local}
        document = {"source": "k.cl", "buffers": tables, "steps": [launch], "quality": {"budget": 1e-3}, **keys}
        return self.write("campaign.json", json.dumps(document))

    def campaign(self, *arguments, **keys):
        return self.load(self.campaign_file(*arguments, **keys))


def halfweave(*arguments, status=0, env=None, cwd=None, prefix=()):
    """Run the command as users do."""
    command = [*prefix, sys.executable, "-P", "-m", "halfweave", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, cwd=cwd, env=os.environ | (env or {}))
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def halfweave_json(*arguments, **keys):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(halfweave(*arguments, "--json", **keys).stdout, parse_constant=refuse)


def with_constant(campaign, name, value):
    """The text of a campaign file, with another value for one of its constants."""
    document = tomlkit.parse(campaign)
    assert name in document["constants"]
    document["constants"][name] = value
    return tomlkit.dumps(document)


def copy_of_case(name, folder, appended=""):
    """The campaign file of a copy, with lines added to its end."""
    campaign = shutil.copytree(CASES / name, folder / name) / "campaign.toml"
    campaign.write_text(campaign.read_text() + appended)
    return campaign


def assert_same_bits(got, wanted):
    got, wanted = (np.where(np.isnan(array), np.nan, np.asarray(array, np.float64)) for array in (got, wanted))
    np.testing.assert_array_equal(got, wanted)
    np.testing.assert_array_equal(np.signbit(got), np.signbit(wanted))


def python_sample(page):
    """The first block of Python on a page of the docs."""
    return (ROOT / page).read_text().split("```python\n")[1].split("```")[0]
