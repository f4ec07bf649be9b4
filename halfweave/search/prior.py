"""What the device's profile expects of variants, before any of them is timed."""

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.core.formats import DOUBLE, FLOAT, HALF, width
from halfweave.measure.work import Work
from halfweave.results.measurement import Measurement

from .structure import Features, Structure

_LEAST_TRUST = 0.5


class Prior:
    def __init__(self, structure: Structure, profile: Profile, original: Measurement, work: Work) -> None:
        self._profile = profile
        self._operations = work.all_operations
        self._bandwidth = profile.bandwidth(original.buffer_bytes or 0)
        self._values = np.array(
            [work.bytes_of_sites.get(site, 0) / width(original.formats[site]) for site in structure.sites]
        )
        self._fixed_bytes = max(work.bytes - sum(work.bytes_of_sites.values()), 1)
        self._start = float(self._seconds(Features(structure, structure.grid.start[None]))[0])
        # A kernel that is far from the device's limits follows them less.
        self._trust = min(max(self._start / (original.seconds or self._start), _LEAST_TRUST), 1)

    def gains(self, features: Features) -> Array:
        """The logarithms of their speedups."""
        return np.asarray(self._trust * np.log(self._start / self._seconds(features)))

    def _seconds(self, features: Features) -> Array:
        profile, structure = self._profile, features.structure
        in_double, in_half = (kind @ structure.operation_shares for kind in (features.in_double, features.in_half))
        each = (
            in_double / profile.rate(DOUBLE)
            + in_half / profile.rate(HALF)
            + (1 - in_double - in_half) / profile.rate(FLOAT)
        )
        # The profile has round trips.
        costs = [profile.conversion_seconds(*pair) / 2 for pair in ((DOUBLE, FLOAT), (FLOAT, HALF), (FLOAT, HALF))]
        for kind, cost in zip(features.conversions, costs, strict=False):
            each += cost * structure.conversions_per_operation * (kind @ structure.conversion_shares)
        moving = (self._fixed_bytes + features.widths @ self._values) / self._bandwidth
        # The two overlap, but not wholly.
        return np.asarray(np.hypot(moving, self._operations * each))
