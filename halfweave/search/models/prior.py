"""What the device's profile expects of variants' speedups, before any of them is timed."""

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.core.formats import DOUBLE, FLOAT, HALF, width
from halfweave.measure.work import Work
from halfweave.results.measurement import Measurement

from .features import Features, GridDataflow

_LEAST_TRUST = 0.5


class Prior:
    """A roofline model. Of the three formats that a profile has, half stands for all the narrow ones."""

    def __init__(self, dataflow: GridDataflow, profile: Profile, original: Measurement, work: Work) -> None:
        self._profile = profile
        self._operations = work.all_operations
        self._bandwidth = profile.bandwidth(original.buffer_bytes or 0)
        self._values_moved = np.array(
            [work.bytes_of_sites.get(site, 0) / width(original.formats[site]) for site in dataflow.site_numbers]
        )
        self._fixed_bytes = max(work.bytes - sum(work.bytes_of_sites.values()), 1)
        self._start_seconds = float(self._seconds(Features(dataflow, dataflow.grid.start[None]))[0])
        # A kernel that is far from the device's limits follows them less.
        share_of_limit = self._start_seconds / original.seconds if original.seconds else 1
        self._trust = min(max(share_of_limit, _LEAST_TRUST), 1)

    def log_speedups(self, features: Features) -> Array:
        return np.asarray(self._trust * np.log(self._start_seconds / self._seconds(features)))

    def _seconds(self, features: Features) -> Array:
        moving = (self._fixed_bytes + features.widths @ self._values_moved) / self._bandwidth
        computing = self._operations * self._seconds_per_operation(features)
        # The two overlap, but not wholly.
        return np.asarray(np.hypot(moving, computing))

    def _seconds_per_operation(self, features: Features) -> Array:
        profile, dataflow = self._profile, features.dataflow
        in_double = features.in_double @ dataflow.operation_shares
        in_narrow = features.in_narrow @ dataflow.operation_shares
        in_float = 1 - in_double - in_narrow
        seconds = in_double / profile.rate(DOUBLE) + in_narrow / profile.rate(HALF) + in_float / profile.rate(FLOAT)
        conversions = features.conversions
        for kind, round_trip in (
            (conversions.to_or_from_double, profile.conversion_seconds(DOUBLE, FLOAT)),
            (conversions.from_narrow, profile.conversion_seconds(FLOAT, HALF)),
            (conversions.to_narrow, profile.conversion_seconds(FLOAT, HALF)),
        ):
            seconds += round_trip / 2 * dataflow.conversions_per_operation * (kind @ dataflow.conversion_shares)
        return np.asarray(seconds)
