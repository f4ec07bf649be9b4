"""The requests that prove a variant: a fresh timing, which confirms it, and checks on other inputs."""

from collections.abc import Sequence

from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.requests import CheckRequest, MeasureRequest, Request
from halfweave.results.rule import wants_another_timing


def confirmation_request(history: History, variants: Sequence[Measurement]) -> MeasureRequest:
    """A leader whose confirmation has settled nothing gets more rounds, by itself."""
    is_second = variants[0] is history.leader and wants_another_timing(variants[0])
    if is_second:
        variants = variants[:1]
    tuned = history.tuned_original
    return MeasureRequest(
        variants=tuple(measurement.variant for measurement in variants),
        confirm=True,
        thorough=is_second,
        tuned_original=tuned.variant if tuned else None,
    )


def check_request(history: History, variants: Sequence[Measurement]) -> CheckRequest:
    """On the next inputs that the first of them has not met. The original comes along, as it decides the reference."""
    cases = history.summary.cases
    number = next(number for number, case in enumerate(cases) if not variants[0].check_on(case.fingerprint))
    unchecked = {
        measurement.key: measurement.variant
        for measurement in (history.latest[history.original_id], *variants)
        if not measurement.check_on(cases[number].fingerprint)
    }
    return CheckRequest(variants=tuple(unchecked.values()), case=number)


def first_checks(history: History) -> CheckRequest | None:
    """The original meets the inputs that the user wrote down at once, so that a mistake in them costs no search."""
    original = history.latest[history.original_id]
    for number, case in enumerate(history.summary.cases):
        if case.named and not original.check_on(case.fingerprint):
            return CheckRequest(variants=(original.variant,), case=number)
    return None


def checkpoint(history: History) -> Request | None:
    """Confirm and check one leader while the search goes on."""
    leader = history.leader
    if leader is None or leader.key == history.original_id:
        return None
    others = [variant for variant in history.successful if variant.key != history.original_id]
    if not any(variant.confirmed for variant in others):
        return confirmation_request(history, [leader])
    if all(history.validated(variant) is None for variant in others):
        return first_proof(history)
    return None


def first_proof(history: History) -> CheckRequest | None:
    """While no variant is proven, the fastest one that only lacks its checks gets them."""
    if history.candidate is None:
        return None
    ready = [
        variant
        for variant in history.contenders
        if variant.confirmed and variant.key != history.original_id and history.lacks_checks(variant)
    ]
    return check_request(history, [max(ready, key=lambda variant: variant.gain)]) if ready else None
