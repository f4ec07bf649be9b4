"""Fitted formats as users meet them: in a search, its report, an export and a check."""

import csv
import json
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

import halfweave as api
from tests.recommending.campaigns import alone, kernel, tuned
from tests.support import Lab, assert_same_bits, halfweave, halfweave_json

from .oracle import held

pytestmark = pytest.mark.slow

N = 4096
RELAX = kernel("__global float *out, __global const float *target", "out[i] += 0.02f * (target[i] - out[i]);")
DOUBLING = kernel("__global const float *x, __global float *out", "out[i] = 2 * x[i];")
QUICK = {"vectorize": False, "cheap_math": False}


def pressures(middle=50_000):
    return {
        "out": {"shape": N, "init": f"{middle} + 200 * sin(i / 50) + uniform(-1, 1)"},
        "target": {"shape": N, "init": "50000 + 200 * cos(i / 70)"},
    }


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A default search on pressures that half freezes, with one further set of inputs that reaches higher."""
    desk = Lab(tmp_path_factory.mktemp("searched"), None)
    higher = {"name": "higher", "buffers": {"out": pressures(50_900)["out"]}}
    campaign = desk.campaign_file(RELAX, pressures(), size=N, search=QUICK, validate=[higher])
    return campaign, tuned(campaign, "--report", desk.folder / "report.html")


def test_the_smallest_holds_what_half_freezes_in_16_bits(searched):
    _, results = searched
    smallest = results["variants"][results["smallest"]]
    assert smallest["formats"] == {"out": "fixed16", "target": "fixed16"}
    assert smallest["within_budget"] and smallest["share_of_change"] < 0.01
    assert [check["inputs"] for check in smallest["validation"]] == ["seed 1", "seed 2", "higher"]
    assert not alone(results, "out", "half")["within_budget"]
    assert results["space"] == 4 and [site["choices"] for site in results["sites"]] == [["float", "half"]] * 2
    scale, offset = smallest["encodings"]["out"].values()
    assert offset - 32767 * scale < 49_799 and offset + 32767 * scale > 51_101


def test_the_report_says_what_was_wrong_with_half_and_draws_it(searched, new_page):
    campaign, results = searched
    page = new_page()
    page.goto(campaign.with_name("report.html").as_uri())
    said = page.locator("#about-half li").first.inner_text()
    assert said.startswith("out holds 49,799 to 51,101. Half has steps of 32 there")
    assert "fixed16 fits: it has steps of 0.0625 from" in said
    page.evaluate("(id) => (location.hash = `variant=${id}`)", results["smallest"])
    expect(page.locator("#variant")).to_contain_text("It needs out from ")
    out = page.locator(".histograms figure").first
    assert out.locator("text.format").all_text_contents()[:2] == ["half: steps of 32", "fixed16: steps of 0.0625"]
    assert out.locator("rect.count").count() == 1


def test_a_second_search_keeps_the_fit_until_a_range_is_stated(searched, tmp_path):
    campaign, first = searched
    assert tuned(campaign)["smallest"] == first["smallest"]
    stated = campaign.with_name("stated.json")
    stated.write_text(json.dumps(json.loads(campaign.read_text()) | {"ranges": {"out": [48_000, 56_000]}}))
    result = api.tune(stated)
    assert {
        variant.encodings["out"]["scale"] for variant in result.variants.values() if "out" in variant.encodings
    } == {0.125}
    result.save(tmp_path / "r.zip")
    assert api.load(tmp_path / "r.zip").smallest.encodings == result.smallest.encodings
    result.save(tmp_path / "r.csv")
    with (tmp_path / "r.csv").open() as file:
        assert {row["scale:out"] for row in csv.DictReader(file)} == {"", "0.125"}


@pytest.mark.parametrize(
    ("values", "said"), [("1e6 * exp(-i / 300)", "half ends at 65,504"), ("1e-9 * exp(-i / 300)", "to zero")]
)
def test_scaled_half_keeps_the_digits_of_what_half_cannot_hold(desk, values, said):
    buffers, quality = {"x": {"shape": N, "init": values}, "out": N}, {"metric": "max_rel", "budget": 2e-3}
    campaign = desk.campaign_file(DOUBLING, buffers, size=N, search=QUICK, quality=quality)
    assert said in halfweave("tune", campaign).stdout
    assert halfweave_json("export", campaign, "--variant", "smallest", "--out", desk.folder / "e")["settings"] == [
        "x=scaled_half",
        "out=scaled_half",
    ]


def test_nothing_is_fitted_where_half_does_well_or_the_campaign_lists_its_formats(desk):
    easy = desk.campaign_file(DOUBLING, {"x": {"shape": N, "init": "sin(i)"}, "out": N}, size=N, search=QUICK)
    assert not any(variant["encodings"] for variant in tuned(easy)["variants"].values())
    listing = desk.campaign_file(RELAX, pressures(), size=N, search=QUICK | {"formats": ["float", "half"]})
    assert not any(variant["encodings"] for variant in tuned(listing)["variants"].values())


@pytest.mark.parametrize("strategy", ["exhaustive", "delta"])
def test_listed_formats_are_fitted_under_any_strategy(desk, strategy):
    search = QUICK | {"formats": ["fixed8", "e4m3"], "strategy": strategy}
    source = kernel("__global const float *x, __global float *out", "float v = x[i]; out[i] = v;")
    results = tuned(desk.campaign_file(source, {"x": pressures()["target"], "out": N}, size=N, search=search))
    assert results["space"] == 9
    assert {variant["status"] for variant in results["variants"].values()} <= {"ok", "nonfinite"}
    assert alone(results, "x", "fixed8")["within_budget"] and not alone(results, "x", "e4m3")["within_budget"]


HOST = r"""#include <stdio.h>
#include "k_host.h"
int main(void) {
    float given[5] = {50000.1f, 49800.7f, 50199.9f, 0, 60000}, back[5];
    k_out_t stored[5];
    k_out_from_floats(stored, given, 5);
    k_out_to_floats(back, stored, 5);
    for (int i = 0; i < 5; i++) printf("%.17g %.17g\n", back[i], k_out_to_double(k_out_from_double(given[i])));
    printf("%.17g %.17g\n", k_out_LOWEST, k_out_HIGHEST);
    return 0;
}
"""


def test_an_export_states_its_range_converts_and_is_checked_against_it(desk):
    campaign, out = desk.campaign_file(RELAX, pressures(), size=N), desk.folder / "shipped"
    interface = halfweave_json("export", campaign, "--set", "out=fixed16", "--out", out)
    encoding, new = interface["variant"]["encodings"]["out"], interface["kernels"][0]["arguments"][0]["new"]
    limits = [encoding["offset"] + steps * encoding["scale"] for steps in (-32767, 32767)]
    assert (new["format"], new["encoding"], new["range"]) == ("fixed16", encoding, limits)
    assert "out has to stay from 49,489 to 50,511" in (out / "CHANGES.md").read_text()

    (out / "host.c").write_text(HOST)
    subprocess.run(["c++", "-x", "c++", "-O2", "-Wall", "-Werror", "host.c", "-o", "host"], cwd=out, check=True)
    printed = np.loadtxt(subprocess.run([out / "host"], capture_output=True, text=True, check=True).stdout.splitlines())
    wanted = held(np.float32([50000.1, 49800.7, 50199.9, 0, 60000]), "fixed16", **encoding)
    assert np.isnan(wanted).tolist() == [False, False, False, True, True]
    assert_same_bits(printed, [*np.stack([wanted, wanted], axis=1), limits])

    checking = ("check", campaign, "--against", out, "--speedup", "0")
    assert "ok      range of out: 49,799 to 50,201" in halfweave(*checking).stdout
    desk.campaign_file(RELAX, pressures(50_400), size=N)
    failed = halfweave(*checking, status=1).stdout
    assert "FAILED  range of out: 50,19" in failed and "FAILED  error on its own inputs: not finite" in failed


def test_a_site_that_nothing_uses_has_no_range_to_fit(desk):
    campaign = desk.campaign_file(
        kernel("__global const float *x, __global float *out", "out[i] = 1;"), {"x": 1, "out": 1}
    )
    said = halfweave("weave", campaign, "--set", "x=fixed16", status=2).stderr
    assert "the range of 'x' is not known: nothing reads or stores a finite value there" in said


def test_a_value_beyond_a_stated_range_gets_the_same_warning_from_tune_and_check(desk):
    source = kernel("__global const float *x, __global float *out", "out[i] = x[i] > 0 ? x[i] - 300 : 0;")
    values = np.float32([-999, *np.linspace(290, 310, 63)])
    search = QUICK | {"formats": ["fixed16"]}
    campaign = desk.campaign_file(source, {"x": values, "out": 64}, size=64, search=search, ranges={"x": [290, 310]})
    for words in (["tune"], ["check", "--set", "x=fixed16", "--speedup", "0"]):
        assert "x holds values from -999 to 310, beyond its range" in halfweave(*words, campaign).stderr
