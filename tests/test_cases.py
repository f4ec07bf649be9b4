"""The campaigns in cases/ pin down what variants, sites and failures mean."""

import itertools
import random
import re
import runpy

import pytest

from tests.support import CASES, assert_same_bits, copy_of_case, halfweave_json

MATVEC = runpy.run_path(str(CASES / "matvec" / "expected.py"))
FORMATS = ("double", "float", "half")
ASSIGNMENTS = [
    *([format_] * 6 for format_ in FORMATS),
    ["half", "half", "double", "half", "float", "half"],
    *random.Random(0).sample(list(itertools.product(FORMATS, repeat=6)), 10),
]


@pytest.mark.parametrize("arithmetic", ["float", "half"])
def test_matvec_equals_numpy_bit_for_bit(lab, arithmetic):
    campaign = lab.load(CASES / "matvec" / "campaign.toml")
    assert set(campaign.sites) == set(MATVEC["SITES"])
    for assignment in ASSIGNMENTS:
        formats = dict(zip(MATVEC["SITES"], assignment, strict=True))
        got = campaign.run(*(f"{site}={format_}" for site, format_ in formats.items()), arithmetic=arithmetic)
        wanted = MATVEC["expected"](formats, arithmetic, fuses_halves=lab.device.capabilities.hidden_half)
        assert_same_bits(got["y"], wanted)


def test_what_an_h100_gave_for_matvec_in_half_is_that_of_fused_operations():
    recorded = {0: 1.4111328125, 3: 0.7568359375, 5: -0.60595703125, 6: -1.4453125, 7: 1.4111328125}
    formats = dict.fromkeys(MATVEC["SITES"], "half")
    fused, unfused = (MATVEC["expected"](formats, "half", fuses_halves=fuses) for fuses in (True, False))
    assert {index: fused[index] for index in recorded} == recorded
    assert (fused != unfused).sum() == 402  # as on the H100


def test_half_arithmetic_is_native_on_intel_and_emulated_on_pocl(lab, runtime):
    campaign = lab.load(CASES / "matvec" / "campaign.toml")
    assert campaign.woven("*=half", arithmetic="half").emulated == (runtime == "pocl")
    assert not campaign.woven("*=half").emulated
    assert not campaign.woven("A=half", arithmetic="half").emulated


def test_heat_has_one_site_for_its_swapped_buffers():
    found = halfweave_json("inspect", CASES / "heat" / "campaign.toml")
    assert [site["name"] for site in found["sites"]] == ["u", "diffuse.rate", "diffuse.centre", "diffuse.around"]
    assert found["sites"][0]["buffers"] == ["u", "v"]
    assert found["space"] == 81


def test_heat_computes_the_heat_equation(lab):
    campaign = lab.load(CASES / "heat" / "campaign.toml")
    u, v = campaign.inputs().values()
    for _ in range(4):
        centre = u[1:-1, 1:-1]
        v[1:-1, 1:-1] = centre + 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * centre)
        u, v = v, u
    assert abs(campaign.run()["u"] - u).max() < 1e-14
    assert 1e-5 < abs(campaign.run("v=half")["u"] - u).max() < 1e-3


@pytest.mark.slow
def test_heat_is_clearly_faster_with_narrower_buffers():
    variant = halfweave_json("run", CASES / "heat" / "campaign.toml", "--set", "*=float", "--set", "u=half")
    assert variant["speedup"]["low"] > 1
    assert variant["error"] < 1e-3


@pytest.mark.parametrize(("file", "space"), [("campaign.toml", 32), ("fixed_scalars.toml", 8)])
def test_gemm_has_the_spaces_of_its_aspects(file, space):
    assert halfweave_json("inspect", CASES / "gemm" / file)["space"] == space


def test_gemm_overflows_in_half(runtime):
    variant = halfweave_json("run", CASES / "gemm" / "overflow.toml", "--set", "c=half", "--device", runtime, status=1)
    assert variant["status"] == "nonfinite"
    assert "is inf where the reference has" in variant["message"]
    assert (variant["error"], variant["seconds"], variant["speedup"], variant["energy"]) == (None,) * 4


@pytest.mark.slow
def test_stalls_finishes_although_variants_hang_and_crash(runtime, tmp_path):
    campaign = copy_of_case("stalls", tmp_path, 'strategy = "exhaustive"\n')
    campaign.with_name("two.lara").write_text(
        'aspectdef Two select vardecl{"s", "position"} end apply exec tune("float", "half"); end end'
    )
    campaign.write_text('aspect = "two.lara"\n' + campaign.read_text())
    results = halfweave_json("tune", campaign, "--device", runtime)
    by_formats = {
        (variant["formats"]["count.s"], variant["formats"]["lookup.position"]): variant
        for variant in results["variants"]
    }
    assert {formats: variant["status"] for formats, variant in by_formats.items()} == {
        ("float", "float"): "ok",
        ("float", "half"): "out_of_bounds",
        ("half", "float"): "timed_out",
        ("half", "half"): "timed_out",
    }
    # The campaign's `timeout` of 2, and not the default of 10. On a slow machine a bounds check gets a little more.
    assert re.search(r"did not end within [2-9](\.\d+)? s", by_formats["half", "float"]["message"])
    assert "it reads table[" in by_formats["float", "half"]["message"]
    assert (results["stopped"], results["best"]) == ("exhausted", results["original"])
