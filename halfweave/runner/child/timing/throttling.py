"""Notice that a GPU's clock is throttled, or has not yet risen from idle."""

import time
from collections.abc import Callable

_THROTTLED = 0.75  # of the usual clock
_SECONDS_TO_RECOVER = 1.0


class ThrottleWatch:
    """The usual clock starts as the nominal one. A board that stays far below that under load is taken as it is."""

    def __init__(
        self,
        read_mhz: Callable[[], float | None],
        nominal_mhz: float | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._read_mhz = read_mhz
        self._clock = clock
        self._usual_mhz = nominal_mhz or 0
        self._throttled: list[tuple[float, float]] = []  # the moments and clocks since it last ran at speed

    def is_throttled(self) -> bool:
        """Ask right after a pass."""
        mhz = self._read_mhz()
        if mhz is None:
            return False
        if mhz >= _THROTTLED * self._usual_mhz:
            self._usual_mhz = max(self._usual_mhz, mhz)
            self._throttled = []
            return False
        self._throttled.append((self._clock(), mhz))
        if self._clock() - self._throttled[0][0] > _SECONDS_TO_RECOVER:
            self._usual_mhz = max(seen for _, seen in self._throttled)
        return True
