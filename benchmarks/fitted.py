"""Woven fixed16 beyond the caches: against float, against half, and against the same format written by hand."""

import statistics
from dataclasses import replace
from typing import Any

import numpy as np

from halfweave.campaign.load import read_document
from halfweave.core.folder import Folder
from halfweave.measure.timing import speedup_of, time_rounds
from halfweave.problem.problem import Problem, SourceReader
from halfweave.report import wording
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from halfweave.transforms.woven_variant import WovenVariant
from tests.support import SILENT, any_device

from .common import ROOT, Figures

_KERNELS = {"relax": "streaming", "diffuse": "stencil"}
_WIDTHS = (1, 16, 64)  # that a search tries
_ITEMS_BY_HAND = (1, 16, 64, 256)  # elements for each work-item
_TRIAL_ROUNDS, _ROUNDS = 9, 40
_OVER_FLOAT, _OF_HAND = 1.2, 1.1


class _Forms:
    """One kernel's forms, which all work in the same memory."""

    def __init__(self, name: str, device: Any) -> None:
        self._folder, self._device = ROOT / "benchmarks" / "kernels" / name, device
        self._document = read_document(Folder(self._folder), "campaign.toml")
        self._problem = self._with_items(1)
        plan = self._problem.plan
        self._builds = Builds(device.context)
        self._memory = Memory(device, plan, {buffer: input_.data() for buffer, input_ in plan.inputs.items()})

    def _with_items(self, items: int) -> Problem:
        [launch] = self._document["steps"]
        divided = launch | {"global": [f"{launch['global'][0]} // {items}", *launch["global"][1:]]}
        reader = SourceReader(Folder(self._folder), (), self._device.macros)
        return Problem(reader, "campaign.toml", self._document | {"steps": [divided]})

    def _weave(self, problem: Problem, format_: str, *more: str) -> WovenVariant:
        settings = [*(f"{buffer}={format_}" for buffer in problem.plan.inputs), *more]
        return problem.weave(problem.space.variant(settings), self._device.capabilities)

    def woven(self, format_: str, width: int) -> Executable:
        woven = self._weave(self._problem, format_, *([f"vector-width={width}"] if width > 1 else []))
        label = f"vectors of {width}" if width > 1 else "scalar"
        return Executable(label, woven, self._problem.plan, self._builds, self._memory, SILENT)

    def by_hand(self, items: int) -> Executable:
        """It has the woven variant's buffers, and another text."""
        problem = self._with_items(items)
        woven = self._weave(problem, "fixed16")
        files = (self._folder.parent / "fixed_by_hand.h", self._folder / "by_hand.cl")
        text = "\n".join([f"#define ITEMS {items}", *(file.read_text() for file in files)])
        own = WovenVariant((replace(woven.programs[0], prelude="", rope=[text]),))
        return Executable(f"{items} to a work-item", woven, problem.plan, self._builds, self._memory, SILENT, own)


def _fastest(forms: list[Executable]) -> Executable:
    times = time_rounds([form.run for form in forms], _TRIAL_ROUNDS)
    return forms[int(np.argmin([statistics.median(of_form) for of_form in times]))]


def _output(form: Executable) -> Any:
    [data] = form.checked_outputs().values()
    return data[()]


def _figures_of(name: str, device: Any) -> Figures:
    forms = _Forms(name, device)
    original = forms.woven("float", 1)
    in_float, in_half, fixed = (
        _fastest([forms.woven(format_, width) for width in _WIDTHS]) for format_ in ("float", "half", "fixed16")
    )
    by_hand = _fastest([forms.by_hand(items) for items in _ITEMS_BY_HAND])
    reference = _output(original)
    for form in (fixed, by_hand):
        assert np.abs(_output(form) - reference).max() < 1e-4 * np.ptp(reference)

    def paired(first: Executable, second: Executable) -> Any:
        """Only two at a time, since the device keeps the inputs in only so many formats."""
        return speedup_of(*time_rounds([first.run, second.run], _ROUNDS))

    yield f"{name}, {_KERNELS[name]}: the fastest fixed16 is {fixed.label}", None
    yield f"{name}: over the original: {wording.speedup(paired(original, fixed))}", None
    over_float = paired(in_float, fixed)
    yield (
        f"{name}: over the fastest float ({in_float.label}): {wording.speedup(over_float)}",
        over_float.value >= _OVER_FLOAT,
    )
    yield f"{name}: over the fastest half ({in_half.label}): {wording.speedup(paired(in_half, fixed))}", None
    behind = paired(fixed, by_hand)
    yield f"{name}: it takes {wording.speedup(behind)} the time by hand ({by_hand.label})", behind.value <= _OF_HAND


def run() -> Figures:
    for name in _KERNELS:
        yield from _figures_of(name, any_device())
