"""Strategies and the loop, on a modelled device: times and errors come from the formula below."""

import itertools
import math

import pytest

from halfweave.campaign.model import Search as Settings
from halfweave.campaign.quality import Quality
from halfweave.measure.timing import Interval
from halfweave.results import Device, Measurement, Outline, Results, Setup
from halfweave.search.loop import STRATEGIES, Outcome, Search
from halfweave.space import Site, Space

FORMATS = ("double", "float", "half")
BYTES, ROUNDING = {"double": 8, "float": 4, "half": 2}, {"double": 0, "float": 6e-8, "half": 5e-4}
DEVICE = Device(name="model", driver="0", platform="none", kind="other", number=0, native_half=False)
BUDGET = 1e-3


def modelled(formats):
    """Every third site is too sensitive for half. Gives the error and the speedup."""
    error = math.hypot(*(ROUNDING[format_] * (0.1 if at % 3 else 50) for at, format_ in enumerate(formats)))
    return error, 8 * len(formats) / sum(map(BYTES.get, formats))


class Model:
    def __init__(self, flattery=1):
        self.now, self.requests, self.flattery = 0, [], flattery

    def measure(self, request):
        self.requests.append(request)
        cost = 0.3 if request.confirm else 0.1
        self.now += cost
        error, gain = modelled(list(request.variant.formats.values()))
        gain *= 1 if request.confirm else self.flattery
        speedup = Interval(value=gain, low=0.98 * gain, high=1.02 * gain)
        figures = {"error": error, "seconds": 1e-3, "speedup": speedup, "confirmed": request.confirm, "cost": cost}
        return Outcome(Measurement(**request.variant.model_dump(), status="ok", **figures), {})


def outline_of(count, **settings):
    sites = [Site(name=f"s{at}", declared="double", choices=FORMATS, buffers=("b",) * (at < 3)) for at in range(count)]
    keys = {"quality": Quality(budget=BUDGET), "search": Settings(**settings)}
    return Outline(name="m", space=Space(sites=sites), sources=("m.cl",), kernel_files=(), **keys)


def search(outline, model, history=()):
    return Search(Setup(outline=outline, device=DEVICE), history, model, lambda: model.now)


def finished(outline, model, history=()):
    running = search(outline, model, history)
    list(running)
    return Results(outline, DEVICE, running.history.latest.values(), running.stopped).document()


def by_id(results):
    return {one["id"]: one for one in results["variants"]}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_small_space_is_measured_whole_and_its_front_is_the_true_one(strategy):
    model = Model()
    results = finished(outline_of(4, strategy=strategy), model)
    points = {formats: modelled(formats) for formats in itertools.product(FORMATS, repeat=4)}
    front = {
        formats
        for formats, (error, gain) in points.items()
        if not any(e <= error and g >= gain and (e, g) != (error, gain) for e, g in points.values())
    }
    assert (results["stopped"], results["space"], len(results["variants"])) == ("exhausted", 81, 81)
    assert {tuple(one["formats"].values()) for one in results["variants"] if one["on_front"]} == front
    assert list(by_id(results)[results["best"]]["formats"].values()) == ["float", "half", "half", "float"]
    asked = [(request.variant.key, request.confirm) for request in model.requests]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_first_timing_is_reported_on_the_front(strategy):
    results = finished(outline_of(3, strategy=strategy), Model(flattery=1.3))
    for one in results["variants"]:
        if one["on_front"] or one["id"] == results["best"]:
            assert one["speedup"]["value"] == modelled(list(one["formats"].values()))[1]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_search_keeps_to_its_seconds(strategy):
    model = Model()
    results = finished(outline_of(40, strategy=strategy, seconds=15), model)
    assert results["stopped"] == "time"
    assert 7 < model.now <= 15


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_search_goes_on_from_its_history_alone(strategy):
    outline, model = outline_of(4, strategy=strategy), Model()
    first = [outcome.measurement for outcome in itertools.islice(search(outline, model), 17)]
    assert finished(outline, model, first) == finished(outline, Model())


def test_auto_comes_close_to_the_best_in_a_space_that_does_not_fit():
    results = finished(outline_of(30), Model())
    best = by_id(results)[results["best"]]
    assert best["error"] <= BUDGET
    assert best["speedup"]["value"] >= 0.95 * modelled(["float", "half", "half"] * 10)[1]


def measurement(format_, error, low, value, **keys):
    speedup = Interval(value=value, low=low, high=2 * value - low)
    return Measurement(formats={"s0": format_}, status="ok", error=error, speedup=speedup, confirmed=True, **keys)


ORIGINAL = measurement("double", 0, 1, 1)


@pytest.mark.parametrize(
    ("measurements", "best"),
    [
        ([ORIGINAL, measurement("float", 1e-7, 1.1, 1.2), measurement("half", 2e-3, 3, 3.1)], "float"),
        ([ORIGINAL, measurement("float", 1e-7, 0.99, 1.5)], "double"),
        ([ORIGINAL, measurement("half", 1e-4, 3, 3.1, emulated=True)], "double"),
        ([measurement("double", 1, 1, 1), measurement("float", 1e-7, 0.4, 0.5)], "float"),
        ([measurement("double", 1, 1, 1)], None),
    ],
    ids=["within the budget", "clearly faster", "not emulated", "slower if it must be", "none"],
)
def test_the_best_variant_is(measurements, best):
    results = Results(outline_of(1), DEVICE, measurements, "exhausted").document()
    assert (results["best"] and by_id(results)[results["best"]]["formats"]["s0"]) == best


def test_the_originals_time_comes_from_the_pairs_and_not_from_its_cold_start():
    measurements = [
        measurement("double", 0, 1, 1, seconds=0.027),
        measurement("float", 1e-7, 1.9, 2, seconds=0.007, original_seconds=0.014),
        measurement("half", 1e-4, 3.9, 4, seconds=0.004, original_seconds=0.016),
    ]
    results = Results(outline_of(1), DEVICE, measurements, "exhausted").document()
    assert [one["seconds"] for one in results["variants"]] == pytest.approx([0.015, 0.007, 0.004])
