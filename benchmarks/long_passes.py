"""Searches of campaigns whose passes take from 0.3 to 5 s: whole processes, cold caches, default settings."""

import json
import os
import statistics
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from halfweave.results.requests import MeasureRequest
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .common import ROOT, Figures, cold_command, kept, variant_of

FOLDER = ROOT / "benchmarks" / "long"
CAMPAIGNS = os.environ.get("HALFWEAVE_BENCHMARK_ONLY", "heat despeckle solver ignition gravity waves").split()
STEPS = {"heat": "steps", "despeckle": "iterations", "waves": "steps"}  # the constant that sets the length
MORE_TIME = 20  # times that of the default search, for the one on whole passes


def searches() -> Figures:
    for name in CAMPAIGNS:
        results, seconds = searched(name)
        best, original = entry_of(results, "best"), entry_of(results, "original")
        tried, ceiling = len(results["variants"]) + results["screened"], max(60, 60 * original["seconds"])
        is_proven = best is not original and best["proven"]
        yield (
            f"{name}, a pass of {original['seconds']:.2f} s: {tried} variants in {seconds:.0f} s of {ceiling:.0f},"
            f" {len(results['variants']) - 1} of them on the whole pass;"
            f" the best is {'' if is_proven else 'not '}proven, at {best['speedup']['value']:.2f}×",
            tried >= min(100, results["space"]) and is_proven and seconds <= ceiling,
        )


def against_whole_passes() -> Figures:
    """Both winners are timed afresh on whole passes in the same rounds, so neither is credited with its own luck."""
    shares = []
    for name in CAMPAIGNS:
        quick, seconds = searched(name)
        slow, slow_seconds = searched(name, search={"whole_passes": True, "seconds": round(MORE_TIME * seconds)})
        winners = [variant_of(entry_of(results, "best")) for results in (quick, slow)]
        with _runner(name, {"whole_passes": True}) as runner:
            request = MeasureRequest(
                variants=tuple({variant.key: variant for variant in winners}.values()), confirm=True
            )
            measured = {outcome.measurement.key: outcome.measurement for outcome in runner.measure(request)}
        own, theirs = (measured[variant.key] for variant in winners)
        shares.append(own.gain / theirs.gain)
        budget = quick["quality"]["budget"]
        yield (
            f"{name}: {own.gain:.2f}× after {seconds:.0f} s, against {theirs.gain:.2f}× after {slow_seconds:.0f} s and"
            f" {len(slow['variants'])} variants; its error on the whole pass is {own.error:.2g}, of {budget:g}",
            own.error is not None and own.error <= budget,
        )
    mean = statistics.geometric_mean(shares)
    yield f"of the speedup from whole passes: {mean:.1%} (geometric mean), {min(shares):.1%} at worst", mean >= 0.95


def ten_times_the_steps() -> Figures:
    for name in STEPS.keys() & CAMPAIGNS:
        _, seconds = searched(name)
        results, longer = searched(name, constants={STEPS[name]: 10 * _document(name)["constants"][STEPS[name]]})
        a_pass, best = entry_of(results, "original")["seconds"], entry_of(results, "best")
        yield (
            f"{name}: {seconds:.0f} s, and {longer:.0f} s with ten times the steps:"
            f" {longer / seconds:.1f} times as long, or {longer / a_pass:.0f} passes of {a_pass:.1f} s;"
            f" its best runs at {best['speedup']['value']:.2f}×",
            longer <= 3 * seconds or longer < 20 * a_pass,
        )


def _document(name: str) -> dict[str, Any]:
    return tomllib.loads((FOLDER / name / "campaign.toml").read_text())


@contextmanager
def campaign_file(name: str, search: Mapping[str, Any], constants: Mapping[str, Any]) -> Iterator[Path]:
    document = _document(name)
    document |= {
        "source": str(FOLDER / name / document["source"]),
        "constants": document["constants"] | dict(constants),
        "search": search,
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "campaign.json")
        path.write_text(json.dumps(document))
        yield path


@contextmanager
def _runner(name: str, search: Mapping[str, Any]) -> Iterator[Runner]:
    with campaign_file(name, search, {}) as path, Runner() as runner:
        runner.prepare(runner.load(Target.at(path), os.environ.get("HALFWEAVE_DEVICE")), for_search=False)
        yield runner


def searched(name: str, search: Mapping[str, Any] = {}, constants: Mapping[str, Any] = {}) -> tuple[Any, float]:
    def run() -> tuple[Any, float]:
        with campaign_file(name, search, constants) as path:
            return cold_command("tune", path)[:2]

    results, seconds = kept("-".join([name, *search, *constants]), run)
    return results, seconds


def entry_of(results: Any, role: str) -> Any:
    return next(variant for variant in results["variants"] if variant["id"] == results[role])
