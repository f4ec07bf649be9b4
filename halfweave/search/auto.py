"""The default strategy: measure each site alone, then only what models of error and time expect on the front."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.devices import Device
from halfweave.core.formats import FLOAT, FORMATS, HALF, width
from halfweave.core.variants import Variant
from halfweave.problem.space import Space
from halfweave.results.history import History
from halfweave.results.measurement import Measurement
from halfweave.results.singles import singles_among
from halfweave.transforms.parameters import stored_choices
from halfweave.transforms.stragglers.parameters import CUT, HERD

from .cheaper import cheaper_variants, with_one_more
from .costs import Costs
from .error_model import singles_of
from .grid import Grid
from .outlook import Outlook
from .prior import Prior
from .stragglers import combined_trials, first_trials
from .strategy import Strategy, unmeasured
from .structure import Features, Structure

_SMALL_SPACE = 32  # one build measures all of it, so there is nothing to predict
_SHARE_FOR_SINGLES = 0.35  # of the ceiling; the rest of them waits until the front has settled
_LONG_SEARCH, _SHARE_OF_LONG_SEARCH = 100, 0.25  # variants, or their share of the ceiling
_OTHER_WORLD = 2.0  # times a variant's own error, on other inputs


class Auto(Strategy):
    _settled_on: object = None

    def explore(self, space: Space, history: History, count: int, seed: int) -> Sequence[Variant] | None:
        affordable = int(min(_SHARE_FOR_SINGLES * history.summary.search.ceiling / Costs.of(history).look, 2**20))
        first = chain(
            self._likely,
            first_trials(history),
            islice(self._singles(), affordable),
            self._retries(history),
            space.variants() if space.count <= _SMALL_SPACE else (),
        )
        if wanted := unmeasured(first, space, history, count):
            return wanted
        mixes = self._mixes(history, count, seed) if self._structure.grid.axes else []
        # Cuts and cheaper mathematics are tried on the leaders: at the end, or on the way if the end may never come.
        long_search = min(_LONG_SEARCH, _SHARE_OF_LONG_SEARCH / _SHARE_FOR_SINGLES * affordable)
        is_due = not mixes or len(history.latest) > long_search
        extras = chain(combined_trials(history), cheaper_variants(history, self.setup.device.profile)) if is_due else ()
        return [*unmeasured(extras, space, history, count), *mixes]

    def _mixes(self, history: History, count: int, seed: int) -> list[Variant]:
        # Checks that pass change nothing here, and a fit takes a moment.
        rows = self._rows(history)
        evidence = [(one.key, one.gain, history.validated(one) is False) for one in rows.values()]
        if evidence == self._settled_on:
            return []
        original, profile = history.latest[history.original_id], self.setup.device.profile
        prior = Prior(self._structure, profile, original, original.work) if profile and original.work else None
        outlook = Outlook(self._structure, history, rows, prior)
        wanted = outlook.worth_measuring(count, seed) if outlook.has_ground else []
        self._settled_on = None if wanted else evidence
        return wanted

    def additions(self, history: History, leader: Measurement) -> Iterator[Variant]:
        yield from with_one_more(history, leader)
        grid = self._structure.grid
        for axis in (grid.axes[column] for column in grid.columns("vector")):
            widths = () if stored_choices(leader, CUT, HERD) else filter(None, axis.choices)
            yield from (leader.with_parameters({axis.names[0]: lanes}) for lanes in widths)

    def checks_wanted(self, history: History) -> Sequence[Measurement]:
        """If other inputs are a different world, the model of error has to learn that one."""
        failed = history.failed_elsewhere
        if not any(
            history.loss(check) > _OTHER_WORLD * history.loss(one) for one in failed for _, check in history.checks(one)
        ):
            return ()
        promising = [*singles_among(history.summary.space, history.working).values(), *history.eligible[:1]]
        promising = list({one.key: one for one in promising}.values())
        return [one for one in promising if history.within_budget(one) and history.validated(one) is None]

    @cached_property
    def _structure(self) -> Structure:
        summary = self.setup.summary
        arithmetics = (FLOAT, HALF) if self.setup.device.native_half else (FLOAT,)
        return Structure(
            Grid(summary.space, arithmetics, with_sums=True, widths=_widths(self.setup.device)), summary.dataflow
        )

    @cached_property
    def _known_rows(self) -> dict[str, tuple[int, ...] | None]:
        return {}

    def _rows(self, history: History) -> dict[tuple[int, ...], Measurement]:
        known = self._known_rows
        known |= {key: self._structure.grid.row(one) for key, one in history.latest.items() if key not in known}
        return {row: one for key, one in history.latest.items() if (row := known[key]) is not None}

    @cached_property
    def _likely(self) -> list[Variant]:
        """One format for the buffers and one for the rest, as people try by hand, plain and with the other choices."""
        grid = self._structure.grid
        formats = [name for name in FORMATS if any(name in axis.choices for axis in grid.axes if axis.kind == "format")]
        pairs = [(stored, rest) for stored in formats for rest in formats if width(rest) >= width(stored)]
        rows = [
            grid.uniform(stored, self._structure.buffer_columns, grid.uniform(rest, grid.columns("format")))
            for stored, rest in sorted(pairs, key=lambda pair: pair[1] != FLOAT)
        ]
        twins = np.array([grid.start, *rows, *self._twins(rows), *self._merged([grid.start, *rows])])
        return list(map(grid.variant, twins[~Features(self._structure, twins).idle]))

    def _twins(self, rows: Sequence[Array]) -> Iterator[Array]:
        grid = self._structure.grid
        for row in rows:
            for kind in ("sum", "arithmetic"):
                if columns := grid.columns(kind):
                    twin = row.copy()
                    twin[columns] = grid.sizes[columns] - 1
                    yield twin

    def _merged(self, rows: Sequence[Array]) -> Iterator[Array]:
        """Vectors pay most where the formats are narrowest, and half arithmetic may pay only with them."""
        grid = self._structure.grid
        if columns := grid.columns("vector"):
            for row in (*rows[:4], *self._twins(rows[-1:])):
                twin = row.copy()
                twin[columns] = grid.sizes[columns] - 1
                yield twin

    def _singles(self) -> Iterator[Variant]:
        """The buffers first, and the narrowest formats before the others, in case there is no time for all."""
        grid, buffers = self._structure.grid, set(self._structure.buffer_columns)
        singles = (one for one in singles_of(grid) if grid.axes[one.column].kind not in ("constant", "vector"))
        for one in sorted(singles, key=lambda one: (one.column not in buffers, grid.sizes[one.column] - one.choice)):
            yield grid.variant(one.row(grid))

    def _retries(self, history: History) -> Iterator[Variant]:
        """A work-group that is too large for the original's __local memory may not be for a narrower variant's."""
        original = history.summary.space.original
        for one in history.latest.values():
            if one.status == "crashed" and one.setting and one.formats == original.formats:
                yield from (variant.with_parameters(one.setting) for variant in self._likely[1:3])


def _widths(device: Device) -> tuple[int, ...]:
    """A GPU's work-items are its lanes, so it gains only from pairs of halves and from wider loads."""
    if device.kind != "cpu":
        return 2, 4
    native = max(device.profile.vector_width if device.profile else 8, 4)
    return min(2 * native, 16), min(4 * native, 64)
