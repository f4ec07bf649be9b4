"""Stragglers and checksums, from the aspect to the report, the export and the planner."""

import math
import re
import shutil
from collections import namedtuple

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.export.archive import open_archive
from halfweave.measure.work import Energy
from halfweave.report import planner
from halfweave.report.voltage_table import VoltageRow, read_voltage_table
from halfweave.results.results import Results
from halfweave.transforms.checksums.transformation import FAULTS
from halfweave.transforms.parameters import without
from tests.support import ROOT, any_device, halfweave, halfweave_json


def small(example, folder, constant, rules):
    campaign = shutil.copytree(ROOT / "examples" / example, folder / example) / "campaign.toml"
    text, count = re.subn(rf"^{constant} = .*", f"{constant} = 64", campaign.read_text(), flags=re.MULTILINE)
    assert count == 1
    campaign.write_text(text + "[search]\nother_seeds = 0\n")
    next(campaign.parent.glob("*.lara")).write_text(f"aspectdef A {rules} end")
    return campaign


@pytest.mark.slow
@pytest.mark.quiet
def test_thresholds_come_from_the_profile_and_the_report_shows_it_with_pictures(tmp_path):
    campaign = small("fractal", tmp_path, "side", "exec cutStragglers(null, 0.9);")
    report = tmp_path / "report.html"
    results = halfweave_json("tune", campaign, "--report", report)
    [loop] = results["divergence"]
    assert (loop["line"], loop["rounds"][0], loop["rounds"][4]) == (8, 1, 2000)
    errors = {variant["parameters"].get(loop["name"]): variant["error"] for variant in results["variants"]}
    assert len(loop["thresholds"]) > 5
    for threshold in loop["thresholds"]:
        assert errors[f"{threshold}:1:run-out"] > errors[f"{threshold}:1:keep"]
        assert f"{threshold}:0.9:run-out" in errors
    cut = [variant for variant in results["variants"] if variant["parameters"] and variant["confirmed"]]
    assert cut and all(
        list(variant["speedup_from"]) == ["formats", "stragglers"] and not variant["work"] for variant in cut
    )
    assert all(variant["operating_point"] for variant in results["variants"])
    page = report.read_text()
    assert "of lanes idle" in page and "The reference: from 0 to 1" in page and "Their difference: white is" in page
    assert f"Reusing {len(errors)} variants" in halfweave("tune", campaign).stderr


Tuned = namedtuple("Tuned", "campaign results archive")


@pytest.fixture(scope="module")
def protected(tmp_path_factory):
    rules = """exec protect(); exec injectFaults(2); select param{"c"} end apply exec tune("float", "half"); end"""
    folder = tmp_path_factory.mktemp("protected")
    campaign, archive = small("protected", folder, "n", rules), folder / "results.zip"
    return Tuned(campaign, halfweave_json("tune", campaign, "--save", archive), archive)


@pytest.mark.slow
def test_every_variant_is_protected_and_its_faults_are_labelled(protected):
    campaign, results, _ = protected
    original, *others = results["variants"]
    assert original["protection"] is None and len(others) == 2
    for variant in others:
        assert variant["parameters"] == {"gemm.protect-product": "checksums", "gemm.inject-faults": 2}
        assert variant["protection"]["injected"] == 2 and variant["protection"]["unseen"] > 0
    assert results["protected"] in [variant["id"] for variant in others]
    unchecked, checked = (
        halfweave_json("run", campaign, "--set", "inject-faults=3", "--set", f"protect-product={choice}")["error"]
        for choice in ("off", "checksums")
    )
    assert checked < 1e-6 < unchecked


@pytest.mark.slow
def test_a_host_that_follows_the_export_mends_a_fault(protected, tmp_path):
    changes = halfweave("export", protected.campaign, "--set", "protect-product=checksums", "--out", tmp_path).stdout
    pattern = r"size (\d+) and local size (\d+).* 1 to (\d+) after.* L \((\d+) \+ L / (\d+) \+ L / (\d+)"
    items, group, last, base, band, span = map(int, re.search(pattern, changes).groups())
    context, n = any_device().context, 128
    import pyopencl as cl

    a, b = np.random.default_rng(0).normal(size=(2, n, n)).astype(np.float32)
    c, status = np.zeros_like(a), np.zeros(22, np.int32)
    work = np.full(int(2 * (n + 7) * (base + (n + 7) / band + (n + 7) / span)), np.nan)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    *matrices, on_work, on_status = (
        cl.Buffer(context.native, flags, hostbuf=array) for array in (a, b, c, work, status)
    )
    product, check = (
        cl.Kernel(cl.Program(context.native, (tmp_path / f"{name}.cl").read_text()).build(), name)
        for name in ("gemm", "gemm_checksums")
    )
    arguments = (*matrices, None, on_work, on_status, *np.uint32([n, n, n]), *np.float64([1, 0]))
    check(context.queue, (items,), (group,), *arguments, np.int32(0))
    product(context.queue, (n // 4, n // 16), None, *matrices, np.int32(n))
    cl.enqueue_copy(context.queue, matrices[2], np.float32([np.nan]), dst_offset=4 * 777)
    for stage in range(1, last + 1):
        check(context.queue, (items,), (group,), *arguments, np.int32(stage))
    cl.enqueue_copy(context.queue, c, matrices[2])
    cl.enqueue_copy(context.queue, status, on_status)
    assert status[:2].tolist() == [0, 1]
    np.testing.assert_allclose(c, a.astype(np.float64) @ b, atol=1e-4)
    halfweave("check", protected.campaign, "--against", tmp_path, "--speedup", "0")


def changed(archive, change, **device):
    """The archive's results, with made-up figures for the protected variant."""
    with open_archive(archive, "results.zip") as file:
        manifest, variants = file.manifest, [entry.measurement for entry in file.measured()]
    variant = Results(manifest.summary, manifest.device, variants, "exhausted").history.protected
    device = manifest.device.model_copy(update=device)
    return Results(manifest.summary, device, [variants[0], variant.model_copy(update=change(variant))], "exhausted")


@pytest.mark.slow
def test_the_model_agrees_with_a_simulation_and_counts_recovery(protected):
    def timed(variant):
        protection = variant.protection.model_copy(update={"replaced": 0, "mending_seconds": 0.02})
        share = variant.speedup.model_copy(update={"value": 0.9})
        return {"seconds": 1.0, "protection": protection, "speedup_from": {"protection": share}}

    table = [(1.0, 200, 0, 0), (0.9, 160, 1, 0), (0.85, 140, 6, 0.05), (0.8, 120, 500, 0)]
    rows = [VoltageRow(volts=v, watts=w, faults_per_second=f, spoiling_share=s) for v, w, f, s in table]
    plan = planner.modelled(changed(protected.archive, timed), rows)
    joules = {setting.name: setting.joules for setting in plan.settings}
    random = np.random.default_rng(0)
    faults = random.poisson(6, 400_000)
    succeeds = (faults <= 8) & (random.binomial(faults, 0.05) == 0)
    assert joules["0.85 V"] == pytest.approx(140 * (1 + 0.02 * faults * succeeds).sum() / succeeds.sum(), rel=0.01)
    assert (joules["1 V"], joules["1 V, without checksums"], joules["0.8 V"]) == (200, 180, None)
    assert (plan.best, plan.saving) == ("0.9 V", pytest.approx(1 - 160 * 1.02 / 180, abs=1e-4))


def test_a_saving_is_against_the_stock_setting_without_checksums(protected):
    def slow_checks(variant):
        share = variant.speedup.model_copy(update={"value": 0.5})
        return {
            "speedup_from": {"protection": share},
            "protection": variant.protection.model_copy(update={"replaced": 0}),
        }

    rows = [
        VoltageRow(volts=1.05, watts=250, faults_per_second=1e-3),
        VoltageRow(volts=0.95, watts=200, faults_per_second=1),
    ]
    plan = planner.modelled(changed(protected.archive, slow_checks), rows)
    assert (plan.best, plan.saving) == ("0.95 V", pytest.approx(-0.6, abs=0.01))
    assert "more than at 1.05 V, without checksums" in plan.verdict


def test_a_table_from_a_spreadsheet_gives_a_plan_that_says_it_is_modelled(protected, tmp_path):
    table = tmp_path / "table.csv"
    table.write_bytes(
        b"\xef\xbb\xbfBoard 3;;\r\nVolts; Watts;Faults per second;Remarks\r\n1.05;180;0;stock\r\n;;\r\n0.9;1;2e-1\r\n"
    )
    plan = halfweave_json("plan", protected.archive, "--table", table)
    assert plan["best"] == "0.9 V" and plan["verdict"].startswith("Modelled, not measured")
    assert {setting["source"] for setting in plan["settings"]} == {"model"}
    for text, cause in [("0,9,140,2", ":2: it has more values"), ("0.9,-1,2", ":2: watts"), ("0.9,140", "faults_per")]:
        table.write_text(f"volts,watts,faults_per_second\n{text}")
        with pytest.raises(InputError, match=cause):
            read_voltage_table(table)


def test_among_measured_settings_one_with_a_wrong_result_cannot_win(protected):
    def run(joules, error=1e-7, injected=False, meter="nvml"):
        energy = Energy(joules=joules, ratio=1, source="nvml", joules_low=joules - 1, joules_high=joules + 1)

        def figures(variant):
            parameters = variant.parameters if injected else without(variant, FAULTS).parameters
            return {"energy": energy, "error": error, "samples": (joules,), "parameters": parameters}

        return changed(protected.archive, figures, meter=meter)

    *_, key = run(100).history.latest
    plan = planner.measured({"stock": run(100), "low": run(80), "near": run(81), "lowest": run(60, error=1)}, key)
    assert plan.best.startswith("low (") and math.isclose(plan.saving, 0.2)
    assert "Measured by nvml" in plan.verdict and "overlaps that of near" in plan.verdict
    for other, cause in [(run(100), "very timings"), (run(90, meter=None), "no energy meter")]:
        with pytest.raises(InputError, match=cause):
            planner.measured({"stock": run(100), "other": other}, key)
    with pytest.raises(InputError, match="injected"):
        planner.measured({"stock": run(100, injected=True), "other": run(90, injected=True)})
