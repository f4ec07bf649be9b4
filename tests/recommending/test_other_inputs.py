"""Why's verdict on a site counts the inputs that the campaign names, and not only the search's own."""

import numpy as np
import pytest

from tests.recommending.campaigns import alone, kernel, tuned
from tests.support import halfweave

pytestmark = pytest.mark.slow

ENERGY = kernel(
    "__global const float *mass, __global const float *speed, __global float *out",
    "float squared = speed[i] * speed[i]; out[i] = 0.0005f * mass[i] * squared;",
)


def energies(desk, speeds):
    buffers = {"mass": np.full(256, 0.05), "speed": {"shape": 256, "init": "uniform(100, 200)"}, "out": 256}
    validate = [{"name": "fast particles", "buffers": {"speed": {"init": speeds}}}]
    return desk.campaign_file(ENERGY, buffers, size=256, quality={"budget": 2e-3}, validate=validate)


@pytest.mark.parametrize(
    ("speeds", "told"),
    [("uniform(100, 90000)", "not finite on fast particles"), ("uniform(1e-7, 2e-7)", " on fast particles")],
    ids=["overflow", "underflow"],
)
def test_a_site_that_fails_on_other_inputs_is_not_within_the_budget(desk, speeds, told):
    campaign = energies(desk, speeds)
    results = tuned(campaign)
    speed, mass = (alone(results, site, "half") for site in ("speed", "mass"))
    assert (speed["error"] < 2e-3, speed["within_budget"], speed["failed_on"]) == (True, False, "fast particles")
    assert (mass["within_budget"], mass["failed_on"]) == (True, None)
    assert told in next(line for line in halfweave("tune", campaign).stdout.splitlines() if line.startswith("speed "))


def test_why_gives_it_a_cross_and_names_those_inputs(desk, new_page):
    report = desk.folder / "report.html"
    halfweave("tune", energies(desk, "uniform(100, 90000)"), "--report", report)
    page = new_page()
    page.goto(report.as_uri())
    chips = page.locator("#why .site", has=page.locator("code", has_text="speed")).locator(".chip.bad")
    assert "not finite on fast particles" in chips.first.inner_text()
    assert page.locator("#why .site", has=page.locator("code", has_text="mass")).locator(".chip.good").count() == 1
