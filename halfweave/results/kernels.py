"""Each kernel's share of the original's time, and what limits it.

The roofline gives a first answer from counts. It knows nothing of caches, scalar code or slow functions, so variants
that were measured overrule it: a kernel that gains from fewer bytes alone is memory-bound, whatever the counts say.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from halfweave.core.device_profile import Profile
from halfweave.measure.work import Work
from halfweave.transforms.vectors.parameters import VECTOR_WIDTH

from .history import History
from .measurement import Measurement
from .roofline import Bound, Standing

_CLEAR_GAIN = 1.25
_SAME_BYTES, _FEWER_BYTES = 1.05, 1.3  # times as few
_FOLLOWS_BYTES = 0.5  # of the gain that the bytes would give if nothing else counted
_SOME_BANDWIDTH = 0.05
_LEAST_SHARE = 0.02  # of the pass. Shorter kernels' times are mostly noise.

Cause = Literal["bytes", "vectors", "arithmetic"]


class Evidence(NamedTuple):
    """What measured variants have gained in one kernel, and from what."""

    cause: Cause
    speedup: float
    fewer_bytes: float  # times as few

    @property
    def bound(self) -> Bound:
        return "memory" if self.cause == "bytes" else "compute"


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
        evidence = _evidence(original, history.successful, name, standing) if share >= _LEAST_SHARE else None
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


def _evidence(
    original: Measurement, variants: Iterable[Measurement], kernel: str, standing: Standing | None
) -> Evidence | None:
    before = _work_in(original, kernel)
    if before is None or not before.bytes:
        return None
    # Far from the bandwidth, a gain is only put down to bytes if the arithmetic is as it was.
    may_wait_for_memory = standing is None or (standing.bound != "compute" and standing.of_bandwidth > _SOME_BANDWIDTH)
    # With and without vectors apart, since some drivers convert half quickly only in those.
    kinds: dict[tuple[Cause, bool], list[Evidence]] = defaultdict(list)
    for variant in variants:
        work, speedup = _work_in(variant, kernel), _speedup_in(original, variant, kernel)
        if work is None or not work.bytes or speedup is None:
            continue
        fewer_bytes, has_vectors = before.bytes / work.bytes, VECTOR_WIDTH.name_for(kernel) in variant.parameters
        cause: Cause
        is_same_arithmetic = work.operations == before.operations and not variant.parameters
        if fewer_bytes >= _FEWER_BYTES and (may_wait_for_memory or is_same_arithmetic):
            cause = "bytes"
        elif fewer_bytes < _SAME_BYTES and (has_vectors or work.operations != before.operations):
            cause = "vectors" if has_vectors else "arithmetic"
        else:
            continue
        kinds[cause, has_vectors].append(Evidence(cause, speedup, fewer_bytes))
    clear = [evidence for evidence in map(_typical, kinds.values()) if evidence.speedup >= _CLEAR_GAIN]
    from_bytes = [
        evidence
        for evidence in clear
        if evidence.cause == "bytes" and evidence.speedup - 1 >= _FOLLOWS_BYTES * (evidence.fewer_bytes - 1)
    ]
    # Narrower buffers mostly come with narrower arithmetic or vectors. They count only if they add as much again.
    return max(
        [*from_bytes, *(evidence for evidence in clear if evidence.cause != "bytes")],
        key=lambda evidence: evidence.speedup ** (1 if evidence.cause == "bytes" else 2),
        default=None,
    )


def _typical(found: list[Evidence]) -> Evidence:
    """The upper quartile. The largest of many gains is luck, and the lower ones have needless conversions."""
    return sorted(found, key=lambda evidence: evidence.speedup)[3 * (len(found) - 1) // 4]


def _speedup_in(original: Measurement, variant: Measurement, kernel: str) -> float | None:
    if variant.busy or variant.emulated or variant.setting or variant.launches != original.launches:
        return None
    if len(original.launches) == 1:
        return variant.gain
    own = variant.kernel_seconds.get(kernel)
    if not own:
        return None
    share_before = original.kernel_seconds[kernel] / sum(original.kernel_seconds.values())
    return variant.gain * share_before / (own / sum(variant.kernel_seconds.values()))
