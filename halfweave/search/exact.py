"""Where the original's native_* and half_* calls make it miss the budget, try their exact forms."""

from collections.abc import Iterator

from halfweave.core.variants import Variant
from halfweave.results.history import History
from halfweave.results.singles import start_of
from halfweave.transforms.fast_math.transformation import EXACT_CALL
from halfweave.transforms.precision import EXACT

_LEADERS = 6
_NO_WORSE = 1.5  # times the original's error: the calls may be all that is wrong with such a variant


def exact_trials(history: History, *, on_leaders: bool) -> Iterator[Variant]:
    """On the original's formats, and on the fastest mixes."""
    found = [disagreement for _, disagreement in history.disagreements if disagreement.calls]
    if not found:
        return
    exact = {call: EXACT for disagreement in found for call in disagreement.calls}
    yield start_of(history.summary.space).with_parameters(exact)
    # Against the original itself, the exact forms are the ones that are off.
    if on_leaders and not all(disagreement.replaced for disagreement in found):
        most = _NO_WORSE * history.loss(history.latest[history.original_id])
        inexact = [
            variant for variant in history.working if history.loss(variant) <= most and not EXACT_CALL.chosen(variant)
        ]
        fastest = sorted(inexact, key=lambda variant: -variant.gain)[:_LEADERS]
        yield from (variant.with_parameters(exact) for variant in fastest)
