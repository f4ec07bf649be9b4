"""Each kernel's share of the original's time, and what limits it.

The roofline gives a first answer from counts. It knows nothing of caches, scalar code or slow functions, so variants
that were measured overrule it: a kernel that gains from fewer bytes alone is memory-bound, whatever the counts say.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.measure.work import Work

from .history import History
from .measurement import Measurement
from .roofline import Bound, Standing

_CLEAR_GAIN = 1.25
_FEWER_BYTES = 1.3  # times as few, from which a variant tells what bytes are worth
_FOLLOWS_BYTES = 0.5  # of the gain that the bytes would give if nothing else counted


class Evidence(NamedTuple):
    """What measured variants have gained in one kernel."""

    bound: Bound
    speedup: float
    fewer_bytes: float  # times as few


class KernelShare(NamedTuple):
    name: str
    launches: int
    seconds: float
    share: float
    standing: Standing | None  # by the counts
    evidence: Evidence | None

    @property
    def bound(self) -> Bound | None:
        if self.evidence:
            return self.evidence.bound
        return self.standing.bound if self.standing else None


def kernel_shares(history: History, profile: Profile | None) -> list[KernelShare]:
    original = history.latest[history.original_id]
    by_kernel = original.kernel_seconds
    if not by_kernel and original.seconds and len(original.launches) == 1:  # results that were stored without them
        by_kernel = dict.fromkeys(original.launches, original.seconds)
    shares = []
    for name, seconds in by_kernel.items():
        share = seconds / sum(by_kernel.values())
        seconds = share * (original.seconds or 0)
        work = _work_in(original, name)
        standing = Standing.of_work(work, original.buffer_bytes, seconds, profile) if profile else None
        evidence = _evidence(original, history.successful, name)
        shares.append(KernelShare(name, original.launches.get(name, 0), seconds, share, standing, evidence))
    return sorted(shares, key=lambda kernel: -kernel.share)


def main_bound(kernels: Sequence[KernelShare]) -> Bound | None:
    """What limits the most of the pass's time."""
    shares: Counter[Bound] = Counter()
    for kernel in kernels:
        if kernel.bound:
            shares.update({kernel.bound: kernel.share})
    return shares.most_common(1)[0][0] if shares else None


def _work_in(variant: Measurement, kernel: str) -> Work | None:
    work = variant.work
    return work.of_kernels.get(kernel) if work and work.of_kernels else work


def _evidence(original: Measurement, variants: Iterable[Measurement], kernel: str) -> Evidence | None:
    before = _work_in(original, kernel)
    if before is None or not before.bytes:
        return None
    found = []
    for variant in variants:
        work, speedup = _work_in(variant, kernel), _speedup_in(original, variant, kernel)
        if work is None or not work.bytes or speedup < _CLEAR_GAIN:
            continue
        fewer_bytes = before.bytes / work.bytes
        if fewer_bytes < 1.05:
            found.append(Evidence("compute", speedup, fewer_bytes))
        elif fewer_bytes >= _FEWER_BYTES and speedup - 1 >= _FOLLOWS_BYTES * (fewer_bytes - 1):
            found.append(Evidence("memory", speedup, fewer_bytes))
    # A narrower buffer mostly brings narrower arithmetic too. What that gains with the same bytes is not their doing.
    from_arithmetic = _typical([evidence for evidence in found if evidence.bound == "compute"])
    from_bytes = _typical([evidence for evidence in found if evidence.bound == "memory"])
    if from_arithmetic and (from_bytes is None or from_arithmetic.speedup**2 > from_bytes.speedup):
        return from_arithmetic
    return from_bytes


def _typical(found: list[Evidence]) -> Evidence | None:
    """The median, since the largest of many noisy gains would be luck."""
    return sorted(found, key=lambda evidence: evidence.speedup)[(len(found) - 1) // 2] if found else None


def _speedup_in(original: Measurement, variant: Measurement, kernel: str) -> float:
    """Of one launch. It is 0 unless the variant as a whole is clearly faster."""
    if variant.busy or variant.emulated or variant.setting or not variant.clearly_faster:
        return 0
    if variant.launches != original.launches:
        return 0
    if len(original.launches) == 1:
        return variant.gain
    own = variant.kernel_seconds.get(kernel)
    if not own:
        return 0
    share_before = original.kernel_seconds[kernel] / sum(original.kernel_seconds.values())
    return variant.gain * share_before / (own / sum(variant.kernel_seconds.values()))
