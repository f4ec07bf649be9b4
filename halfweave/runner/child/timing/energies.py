"""Each variant's energy: from the device's meter, or an estimate if it has none."""

import time
from contextlib import suppress

from halfweave.measure.energy import Gauge, Pass, estimate
from halfweave.measure.meters import Meter
from halfweave.measure.work import Energy, Work
from halfweave.runner.child.parts.stretch import Stretch

from .candidates import Timed

# How many of the meter's windows a reading may take: any, and one with a slow meter once the original's is known.
_MOST_WINDOWS, _FEW_WINDOWS = 9, 3


class Energies:
    def __init__(self, meter: Meter | None, bandwidth: float | None) -> None:
        self.original_work: Work | None = None
        self._has_meter = meter is not None
        self._bandwidth = bandwidth
        self._gauge = None
        with suppress(OSError, ValueError):
            self._gauge = Gauge(meter) if meter else None
        self._original: Pass | None = None

    def estimated(self, work: Work | None, original_seconds: float, speedup: float) -> Energy | None:
        """It is None where there is a meter, so that no front mixes the two."""
        if self._has_meter or not (work and self.original_work and self._bandwidth):
            return None
        return estimate(work, self.original_work, original_seconds, speedup, self._bandwidth)

    def measured(self, own: Timed | None, original: Timed, deadline: float, *, thorough: bool) -> Energy | None:
        """The energy of `own`, or else the original's. A slow meter is kept for the variants that will be reported."""
        gauge = self._gauge
        if gauge is None or (gauge.is_slow and not thorough):
            return None
        windows = _FEW_WINDOWS if self._original and gauge.is_slow else _MOST_WINDOWS
        if time.monotonic() + windows * gauge.meter.seconds > deadline:
            return None
        thorough = thorough and not gauge.is_slow

        def read(timed: Timed) -> Pass:
            forms = tuple(timed.buffers.forms.values())
            readings = gauge.read(forms, timed.buffers.restore, timed.run, thorough=thorough)
            share = timed.share_of_pass if isinstance(timed, Stretch) else 1
            return Pass(*(reading._replace(joules=reading.joules / share) for reading in readings))

        try:
            if self._original is None or thorough:
                self._original = read(original)
            energy = gauge.energy(read(own) if own else self._original, self._original)
        except (OSError, ValueError):  # the meter has gone, and the timings still hold
            return None
        return energy.model_copy(update={"from_stretch": True}) if energy and isinstance(original, Stretch) else energy
