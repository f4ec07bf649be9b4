"""NVIDIA's driver has the type half and its operators, and no built-in that takes or gives one."""

from dataclasses import replace

import pytest

from halfweave.backends.errors import BuildFailed
from halfweave.backends.opencl.probe import probe
from halfweave.languages.opencl.builtins import describe
from halfweave.runner.child.bounds.findings import BoundsFindings
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.workload import Workload
from halfweave.source.text import from_bytes
from tests.support import SILENT, Lab, any_device, assert_same_bits, unavailable
from tests.transforms import test_constructs, test_vectors

ON_MEMORY = [
    "vload and vstore",
    "asynchronous copies",
    "a pointer to a field that reaches its neighbours",
]


@pytest.fixture
def hidden(monkeypatch, tmp_path):
    """A lab whose device computes in half, and gets the text that NVIDIA's would."""
    device = any_device()
    if not device.capabilities.native_half:
        unavailable("no device computes in half")
    monkeypatch.setattr(device, "capabilities", replace(device.capabilities, hidden_half=True, is_gpu=True))
    return Lab(tmp_path, device)


def builtins_on_halves(loaded, *settings):
    [woven] = loaded.woven(*settings, arithmetic="half").programs
    tree = woven.program.parse_woven(from_bytes(woven.standalone()))
    assert not tree.errors
    return [
        term.name
        for function in tree.functions
        if function.contents.value
        for term in function.body.walk()
        if term.kind == "call" and not tree.function(term.name) and not describe(term.name).accesses_halves
        if any(part.ctype.innermost.base == "half" for part in (term, *term.parts))
    ]


def construct(lab, name):
    source = test_constructs.source_of(test_constructs.CONSTRUCTS[name])
    return lab.campaign(source, {"a": test_constructs.A, "out": 16}, size=16, local=16)


def test_the_probe_finds_a_driver_that_takes_the_type_and_refuses_the_builtins(hidden, monkeypatch):
    context = hidden.device.context
    compile_ = context.compile

    def refusing(source, options=()):
        if b"convert_float4(vload4(" in source:
            raise BuildFailed("call to 'vload4' is ambiguous")
        return compile_(source, options)

    monkeypatch.setattr(context, "compile", refusing)
    found = probe(context, is_gpu=True)
    assert (found.native_half, found.hidden_half) == (True, True)


def test_on_other_drivers_they_are_used(hidden, monkeypatch):
    monkeypatch.setattr(hidden.device, "capabilities", replace(hidden.device.capabilities, hidden_half=False))
    assert "vload4" in builtins_on_halves(construct(hidden, "vload and vstore"), "*=half")
    merged = test_vectors.campaign(hidden, test_vectors.BODIES["a guarded division"])
    assert "convert_half4" in builtins_on_halves(merged, "*=half", "vector-width=4")


def test_no_construct_needs_one(hidden):
    needed = {name: builtins_on_halves(construct(hidden, name), "*=half") for name in test_constructs.CONSTRUCTS}
    assert {name: calls for name, calls in needed.items() if calls} == {}


@pytest.mark.parametrize("settings", [["*=half"], ["x=half", "out=half"], ["*=half", "x=float"]], ids=" ".join)
def test_no_kernel_with_vectors_needs_one(hidden, settings):
    needed = {
        name: builtins_on_halves(test_vectors.campaign(hidden, body), *settings, "vector-width=4")
        for name, body in test_vectors.BODIES.items()
    }
    assert {name: calls for name, calls in needed.items() if calls} == {}


@pytest.mark.parametrize("name", ON_MEMORY)
def test_loads_stores_and_copies_give_the_same_values_and_pass_the_bounds_check(hidden, name, tmp_path):
    loaded = construct(hidden, name)
    assert loaded.run("*=half", arithmetic="half")["out"].tolist() == test_constructs.CONSTRUCTS[name].wanted.tolist()
    workload = Workload(loaded.problem, loaded.space, hidden.device, Builds(hidden.device.context), tmp_path, SILENT)
    verdict = BoundsFindings(workload).verdict_on(loaded.space.variant(["*=half"], "half"), SILENT)
    assert (verdict.stray, verdict.why_unchecked) == (None, None)


@pytest.mark.parametrize("name", ["masks", "a guarded division", "pointers and sizes"])
def test_vectors_give_the_scalar_variants_bits(hidden, name):
    loaded = test_vectors.campaign(hidden, test_vectors.BODIES[name])
    scalar, merged = (loaded.run("*=half", *more, arithmetic="half")["out"] for more in ((), ("vector-width=4",)))
    assert_same_bits(merged, scalar)
