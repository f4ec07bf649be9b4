"""Each variant's energy: from the device's meter, or an estimate if it has none."""

import time
from contextlib import suppress

from halfweave.measure.energy import estimate
from halfweave.measure.gauge import Gauge, Load
from halfweave.measure.meters import Meter
from halfweave.measure.work import Energy, Work
from halfweave.runner.child.channel import Channel
from halfweave.runner.child.parts.stretch import Stretch

from .candidates import Timed


class Energies:
    def __init__(self, meter: Meter | None, bandwidth: float | None) -> None:
        self.original_work: Work | None = None
        self._has_meter = meter is not None
        self._bandwidth = bandwidth
        self._gauge = None
        with suppress(OSError, ValueError):
            self._gauge = Gauge(meter) if meter else None

    def estimated(self, work: Work | None, original_seconds: float, speedup: float) -> Energy | None:
        """It is None where there is a meter, so that no front mixes the two."""
        if self._has_meter or not (work and self.original_work and self._bandwidth):
            return None
        return estimate(work, self.original_work, original_seconds, speedup, self._bandwidth)

    def measured(
        self, own: Timed | None, original: Timed, deadline: float, channel: Channel, *, thorough: bool
    ) -> Energy | None:
        """The energy of `own`, or else the original's. A slow meter is kept for the variants that will be reported."""
        gauge = self._gauge
        if gauge is None or (gauge.is_slow and not thorough) or time.monotonic() + gauge.least_seconds() > deadline:
            return None
        try:
            if own is None:
                energy = gauge.of_original(_load_of(original, channel))
            else:
                energy = gauge.of_variant(
                    _load_of(own, channel), _load_of(original, channel), deadline, paired=thorough
                )
        except (OSError, ValueError):  # the meter has gone, and the timings still hold
            return None
        return energy.model_copy(update={"from_stretch": True}) if energy and isinstance(original, Stretch) else energy


def _load_of(timed: Timed, channel: Channel) -> Load:
    def restore() -> None:
        channel.working("measuring the energy of resetting the buffers")  # or the last pass's timeout would run on
        timed.buffers.restore()

    forms = tuple(timed.buffers.forms.values())
    if not isinstance(timed, Stretch):
        return Load(forms, restore, timed.run)
    timed.run()  # which settles its length
    share = timed.share_of_pass
    return Load(forms, restore, lambda: timed.run() * share, share)
