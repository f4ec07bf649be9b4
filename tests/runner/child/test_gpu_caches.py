"""A variant that fits a GPU's cache gains nothing from that. The passes are real, and the cache is simulated."""

from collections import OrderedDict

import pytest

from halfweave.runner.child.device import OpenDevice
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from tests.support import SILENT

CACHE_BYTES, LINE_BYTES, HIT_COST = 50 * 10**6, 2**18, 0.3
COUNT = 2**22  # so two buffers take 67 MB in double, and 17 MB in half
SOURCE = "kernel void k(global double *x, global double *out) { int i = get_global_id(0); out[i] += x[i]; }"


class Cache:
    """It follows a context's copies and fills, and evicts the line that was used longest ago."""

    def __init__(self, context, monkeypatch):
        self._lines = OrderedDict()
        copy, fill = context.copy, context.fill

        def copying(target, source, size, *offsets):
            self.cost_of([source, target], size)
            copy(target, source, size, *offsets)

        def filling(buffer, pattern, size, *offset):
            self.cost_of([buffer], size)
            fill(buffer, pattern, size, *offset)

        monkeypatch.setattr(context, "copy", copying)
        monkeypatch.setattr(context, "fill", filling)

    def cost_of(self, buffers, size):
        """Of streaming through the first bytes of these buffers together, in lines from memory."""
        cost = 0
        for line in ((id(buffer), start) for start in range(0, size, LINE_BYTES) for buffer in buffers):
            cost += HIT_COST if self._lines.pop(line, False) else 1
            self._lines[line] = True
            if len(self._lines) * LINE_BYTES > CACHE_BYTES:
                self._lines.popitem(last=False)
        return cost


def speedup_of_half(lab, monkeypatch, **search):
    context = lab.device.context
    monkeypatch.setattr(OpenDevice, "is_cpu", False)
    monkeypatch.setattr(context, "cache_bytes", lambda: CACHE_BYTES)
    vars(lab.device).pop("_flush_buffer", None)
    cache, buffer = Cache(context, monkeypatch), {"shape": COUNT, "init": 1}
    loaded = lab.campaign(SOURCE, {"x": buffer, "out": buffer}, size=COUNT, search=search)
    memory, builds, costs = loaded.memory(), Builds(context), {}

    class Costed(Executable):
        def _launch(self, call):
            costs[self.label] = cache.cost_of(list(memory.working.values()), self.buffers.size("x"))
            super()._launch(call)

    for format_ in ("double", "half", "double", "half"):
        Costed(format_, loaded.woven(f"*={format_}"), loaded.problem.plan, builds, memory, SILENT).run()
    vars(lab.device).pop("_flush_buffer", None)
    return costs["double"] / costs["half"]


def test_it_gains_what_its_bytes_give(lab, monkeypatch):
    assert speedup_of_half(lab, monkeypatch) == pytest.approx(4)


def test_it_gains_far_more_if_the_campaign_says_that_its_data_is_warm(lab, monkeypatch):
    assert speedup_of_half(lab, monkeypatch, warm_caches=True) > 8
