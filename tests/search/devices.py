"""Stand-ins for a runner, which answer from a recording or from a formula. Their clocks are modelled."""

import csv
import math
import random
from functools import cache

from halfweave.campaign.model import SearchSettings
from halfweave.campaign.quality import Quality
from halfweave.core.devices import Device
from halfweave.core.folder import Folder
from halfweave.core.ranges import Fit
from halfweave.core.sites import Site
from halfweave.measure.timing import Interval
from halfweave.problem.problem import Problem
from halfweave.problem.space import Space
from halfweave.problem.summarise import summarise
from halfweave.problem.summary import Setup, Summary
from halfweave.results.measurement import Evaluation, Measurement, Ranges
from halfweave.results.requests import Outcome
from halfweave.results.results import Results
from halfweave.search.loop import Search
from halfweave.source.flows.dataflow import Dataflow
from halfweave.transforms.parameters import without
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH
from tests.support import ROOT

FORMATS = ("double", "float", "half")
BYTES = {"double": 8, "float": 4, "half": 2}
ROUNDING = {"double": 0, "float": 6e-8, "half": 5e-4}
DEVICE = Device(name="model", driver="0", platform="none", kind="other", number=0, native_half=False)
BUDGET = 1e-3


class StandIn:
    """`truth` gives a variant's error and speedup, and `elsewhere` its error on other inputs. None is an overflow.

    `noise` is the deviation of a first timing, and `luck` a factor by which every first timing is too good.
    """

    def __init__(self, summary, truth, *, elsewhere=None, noise=0, luck=1, seed=0):
        self.summary = summary
        self.truth = truth
        self.elsewhere = elsewhere or (lambda variant: truth(variant)[0])
        self.noise = noise
        self.luck = luck
        self.random = random.Random(seed)
        self.now = 0
        self.timed, self.checked, self.compared = [], [], []

    def measure(self, request, seconds):
        cost = 0.15 if request.confirm else 0.06
        variants = request.variants[: max(int(min(seconds / cost, 1000)), 1)]
        self.now += cost * len(variants)
        self.timed += [(variant.key, request.confirm) for variant in variants]
        return [Outcome(self._measurement(variant, request, cost)) for variant in variants]

    def _measurement(self, variant, request, cost):
        error, gain = self.truth(variant)
        if error is None:
            return Measurement(**variant.model_dump(), status="nonfinite", message="overflow", cost=cost)
        pairs, spread = None, 0
        if variant != self.summary.space.original:
            pairs = 18 if request.confirm else 6
            spread = self.noise * math.sqrt(6 / pairs)
            gain *= math.exp(self.random.gauss(0, spread))
            gain *= 1 if request.confirm else self.luck
        figures = {
            "speedup": interval(gain, spread),
            "seconds": 1e-3 / gain,
            "pairs": pairs,
            "confirmed": request.confirm,
            "bounds_checked": request.confirm,
        }
        if request.confirm and VECTOR_WIDTH.chosen(variant):
            plain = self.truth(without(variant, VECTOR_WIDTH))[1]
            share = self.truth(variant)[1] / plain
            spread_of_share = 0 if request.thorough else 0.05
            figures["speedup_from"] = {"formats": interval(plain), "vectors": interval(share, spread_of_share)}
        if tuned := request.tuned_original:
            figures |= {"tuned_original": tuned.key, "speedup_over_tuned": interval(gain / self.truth(tuned)[1])}
        size = sum(count * BYTES[variant.formats[name]] for name, count in self.summary.dataflow.stored.items())
        return Measurement(**variant.model_dump(), status="ok", error=error, buffer_bytes=size, cost=cost, **figures)

    def check(self, request, seconds):
        self.now += 0.03 * len(request.variants)
        self.checked += [(variant.key, request.case) for variant in request.variants]
        errors = {variant.key: self.elsewhere(variant) for variant in request.variants}
        return {
            key: Evaluation(status="nonfinite" if error is None else "ok", error=error, cost=0.03)
            for key, error in errors.items()
        }

    def compare(self, request, seconds):
        self.now += 0.1 * len(request.variants)
        self.compared += [(variant.key, request.rival.key) for variant in request.variants]
        noise, rival = self.noise * math.sqrt(6 / 48), self.truth(request.rival)[1]
        return {
            variant.key: interval(self.truth(variant)[1] / rival * math.exp(self.random.gauss(0, noise)), noise)
            for variant in request.variants
        }

    def profile_ranges(self, seconds, on_part):
        return Ranges()

    def fit(self, seconds):
        return Fit(problem="a stand-in has no values")

    def search(self, history=()):
        return Search(Setup(summary=self.summary, device=DEVICE), history, self, lambda: self.now)

    def finished(self, history=()):
        search = self.search(history)
        list(search)
        return Results(self.summary, DEVICE, search.history.latest.values(), search.stopped)


def interval(gain, deviation=0):
    reach = max(0.02, 2 * deviation)
    return Interval(value=gain, low=(1 - reach) * gain, high=(1 + reach) * gain)


def modelled(variant):
    """Every third site is too sensitive for half."""
    formats = list(variant.formats.values())
    errors = (ROUNDING[format_] * (0.1 if number % 3 else 50) for number, format_ in enumerate(formats))
    speedup = 8 * len(formats) / sum(map(BYTES.get, formats)) if formats else 1
    return math.hypot(*errors), speedup


def halves(variant):
    return {name for name, format_ in variant.formats.items() if format_ == "half"}


def summary_of(count, *, space=None, cases=(), **settings):
    sites = [Site(name=f"s{number}", declared="double", choices=FORMATS) for number in range(count)]
    return Summary(
        name="m",
        space=Space(sites=sites, **(space or {})),
        sources=("m.cl",),
        kernel_files=(),
        quality=Quality(budget=BUDGET),
        search=SearchSettings(**settings),
        cases=cases,
        dataflow=Dataflow(stored={site.name: 1000 for site in sites}),
    )


@cache
def _recording(name):
    summary = summarise(Problem.read(Folder(ROOT / "benchmarks/kernels" / name), "campaign.toml", (), None), "none")
    with (ROOT / "tests/search/recorded" / f"{name}.csv").open() as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    return summary, {row["formats"]: (float(row["error"]), float(row["speedup"])) for row in rows}


def recorded(name, **settings):
    """The summary of one of the benchmark's kernels, and what an exhaustive search of it measured."""
    summary, figures = _recording(name)
    summary = summary.model_copy(update={"search": SearchSettings(**settings)})
    return summary, lambda variant: figures["".join(format_[0] for format_ in variant.formats.values())]


def area(points, budget):
    """The area under a front of errors and speedups, from ten times the budget and a speedup of 0.5."""
    total, fastest = 0, 0.5
    for error, gain in sorted(points):
        if gain > fastest and error < 10 * budget:
            total += (gain - fastest) * math.log10(10 * budget / max(error, 1e-9))
            fastest = gain
    return total
