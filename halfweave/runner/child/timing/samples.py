"""One variant's samples beside the original's, and the measurement that they make."""

import statistics
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from halfweave.measure import timing
from halfweave.measure.operating import OperatingPoint
from halfweave.results.measurement import Measurement, TimedOn
from halfweave.results.requests import MeasureRequest

from .candidates import PRECISION, Candidate
from .short_passes import with_timer_step

Samples = Sequence[float]  # the seconds of a pass, as each round gives them


class Times(NamedTuple):
    """One candidate's samples, with the others from the same rounds."""

    timed_on: TimedOn
    own: Samples
    original: Samples
    tuned_original: Samples  # the original's again, if there is no second baseline
    stages: list[Samples]
    kernel_seconds: Mapping[str, float]  # only their proportions count
    busy: bool  # the device stayed so
    timer_step: float = 0

    def speedup(self, baseline: Samples, samples: Samples) -> timing.Interval:
        if self.timed_on == "turns":
            return timing.speedup_of_sums(baseline, samples)
        speedup = timing.speedup_of(baseline, samples)
        if self.timed_on == "stretch":
            return timing.widened(speedup, timing.DOUBT_OF_STRETCH)
        speedup = timing.with_margin(speedup, timing.BIAS_OF_PASSES)
        return with_timer_step(speedup, min(self.seconds(baseline), self.seconds(samples)), self.timer_step)

    def seconds(self, samples: Samples) -> float:
        return statistics.fmean(samples) if self.timed_on == "turns" else statistics.median(samples)


def paired_measurement(
    candidate: Candidate, times: Times, with_stages: Times, point: OperatingPoint, request: MeasureRequest
) -> Measurement:
    """`with_stages` are the rounds that its stages were in. Of a long pass, those are other ones."""
    original = times.original[: len(times.own)]  # a hopeless candidate leaves the rounds early
    stages = dict(zip(candidate.stages, with_stages.stages, strict=True)) if candidate.stages else {}
    in_original_formats = stages.pop(PRECISION, None)
    speedup_from = {}
    if stages:
        steps = pairwise([with_stages.original, *stages.values(), with_stages.own])
        for name, (before, after) in zip(("formats", *stages), steps, strict=True):
            speedup_from[name] = with_stages.speedup(before, after)
    tuned_key = over_tuned = None
    if request.tuned_original:
        tuned_key = request.tuned_original.key
        is_tuned_original = candidate.variant.key == tuned_key
        over_tuned = timing.EQUAL if is_tuned_original else times.speedup(times.tuned_original, times.own)
    seconds = times.seconds(times.own)
    return Measurement(
        **dict(candidate.variant),
        **dict(candidate.result),
        timed_on=times.timed_on,
        seconds=seconds,
        kernel_seconds=scaled_to(times.kernel_seconds, seconds),
        original_seconds=times.seconds(original),
        speedup=times.speedup(times.original, times.own),
        pairs=len(times.own),
        busy=times.busy,
        operating_point=point,
        samples=_in_whole_nanoseconds(times.own),
        original_samples=_in_whole_nanoseconds(original),
        speedup_from=speedup_from,
        speedup_of_precision=with_stages.speedup(in_original_formats, with_stages.own) if in_original_formats else None,
        speedup_from_stretch=bool(candidate.stages) and with_stages.timed_on == "stretch",
        tuned_original=tuned_key,
        speedup_over_tuned=over_tuned,
    )


def median_by_kernel(rounds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {kernel: statistics.median(seconds.get(kernel, 0) for seconds in rounds) for kernel in rounds[0]}


def scaled_to(kernel_seconds: Mapping[str, float], seconds: float) -> dict[str, float]:
    """Medians do not add up, and users expect these to."""
    total = sum(kernel_seconds.values())
    return {
        kernel: seconds * (own / total if total else 1 / len(kernel_seconds)) for kernel, own in kernel_seconds.items()
    }


def _in_whole_nanoseconds(samples: Samples) -> tuple[float, ...]:
    """That makes them short as text. Devices count nanoseconds, so no digit of theirs is lost."""
    return tuple(round(seconds, 9) for seconds in samples)
