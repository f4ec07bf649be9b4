"""`halfweave.run` and `halfweave.check`: measure one variant on this machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.disk import naming_full_disk
from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT
from halfweave.core.formats.fitted import Encoding
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results

from .arguments import Arguments
from .campaigns import LARGEST_COPY
from .criteria import CheckedVariant, Criterion, check_variant
from .exported import ExportedVariant
from .measuring import MeasuredVariant, run_variant
from .options import Options, Size, Source
from .result import PathLike, Result, Variant
from .selection import Selection
from .session import Session, open_session

Settings = str | Sequence[str] | Mapping[str, str | int | float]  # as for --set


@dataclass(frozen=True, eq=False)
class Run(Variant):
    """A variant that `run` has measured, with its outputs."""

    outputs: dict[str, Array] = field(repr=False)  # by buffer; empty if it gave none
    warnings: list[str] = field(repr=False)
    _measured: MeasuredVariant = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The document that `halfweave run --json` prints."""
        return self._measured.document()


class Check:
    """What `check` has found. It is true if the variant has passed."""

    def __init__(self, checked: CheckedVariant, variant: Variant) -> None:
        self.passed: bool = checked.passed
        self.criteria: list[Criterion] = checked.criteria
        self.warnings: list[str] = checked.warnings
        self.variant = variant
        self._checked = checked

    def to_dict(self) -> dict[str, Any]:
        """The document that `halfweave check --json` prints."""
        return self._checked.document()

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        warnings = (f"warning: {warning}" for warning in self.warnings)
        return "\n".join([self._checked.heading, *map(str, self.criteria), *warnings])


@naming_full_disk()
def run(
    source: Source,
    args: Arguments | None = None,
    size: Size | None = None,
    *,
    set: Settings | None = None,
    arithmetic: str | None = None,
    variant: Variant | None = None,
    against: PathLike | None = None,
    device: str | int | None = None,
    **options: Unpack[Options],
) -> Run:
    """Measure one variant, and give its figures and its output arrays.

    It takes what `tune` takes. The variant is `set` and `arithmetic`, such as set={"x": "half"}, or a result's
    `variant`, or the one that was exported to the folder `against`. By default it is an archive's own, or else the
    original.
    """
    selection = _selection(set, arithmetic, variant, against)
    with open_session(
        source, args, size, device, options, against=selection.against, largest_copy=LARGEST_COPY
    ) as session:
        chosen = selection.variant(session.setup.summary.space, session.files.exported)
        measured = run_variant(session.runner, session.setup, chosen, with_outputs=True)
        outputs = {}
        if measured.outputs:
            with np.load(measured.outputs) as arrays:
                outputs = dict(arrays)
    warnings = session.workspace.without_file_name(measured.warnings)
    return Run(**vars(_as_variant(measured, session)), outputs=outputs, warnings=warnings, _measured=measured)


@naming_full_disk()
def check(
    source: Source,
    args: Arguments | None = None,
    size: Size | None = None,
    *,
    set: Settings | None = None,
    arithmetic: str | None = None,
    variant: Variant | None = None,
    against: PathLike | None = None,
    speedup: float | None = None,
    device: str | int | None = None,
    **options: Unpack[Options],
) -> Check:
    """Measure a chosen variant afresh, and tell whether it still meets its budget on all inputs, and its speedup.

    It takes what `run` takes. `speedup` is the least that passes: by default 90% of the exported one, or else 1.
    """
    if speedup is not None and not (isinstance(speedup, int | float) and speedup >= 0):
        raise InputError(f"it is a number from 0 up, not {speedup!r}", "speedup")
    selection = _selection(set, arithmetic, variant, against)
    with open_session(
        source, args, size, device, options, against=selection.against, largest_copy=LARGEST_COPY
    ) as session:
        if selection.names_nothing(session.files.exported):
            raise InputError("name the variant to check, with `against`, `variant` or `set`")
        runner, workspace, files, setup = session
        checked = check_variant(runner, files, setup, selection, speedup, no_speedup="speedup=0")
    checked = checked._replace(warnings=workspace.without_file_name(checked.warnings))
    return Check(checked, _as_variant(checked.measured, session))


def _selection(
    settings: Settings | None, arithmetic: str | None, variant: Variant | None, against: PathLike | None
) -> Selection:
    is_spelt_out = settings is not None or arithmetic is not None
    if sum([is_spelt_out, variant is not None, against is not None]) > 1:
        raise InputError("name the variant in one way: `against`, `variant`, or `set` and `arithmetic`")
    if against is not None:
        return Selection(against=ExportedVariant.read(Path(against)))
    if variant is not None:
        if not isinstance(variant, Variant):
            raise InputError("give one of a result's variants, such as result.variants[id]", "variant")
        encodings = {site: Encoding(**encoding) for site, encoding in variant.encodings.items()}
        return Selection(variant.settings, variant.arithmetic, encodings=encodings)
    return Selection(_words(settings), arithmetic or FLOAT) if is_spelt_out else Selection()


def _words(settings: Settings | None) -> list[str]:
    if isinstance(settings, Mapping):
        return [f"{name}={value}" for name, value in settings.items()]
    return [settings] if isinstance(settings, str) else list(map(str, settings or ()))


def _as_variant(measured: MeasuredVariant, session: Session) -> Variant:
    measurement, export = measured.outcome
    results = Results(measured.setup.summary, measured.setup.device, [measurement], None)
    record = CampaignRecord(results, lambda _: export, session.files.target.file, {})
    return Result(record, session.workspace).variants[measurement.key]
