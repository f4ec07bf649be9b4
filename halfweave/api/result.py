"""What a tuning gives to a Python program."""

import html
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from halfweave.core.errors import InputError, MachineError
from halfweave.export.archive import open_archive
from halfweave.export.bundle import exported_files
from halfweave.export.folder import write_export
from halfweave.export.saving import as_text, save
from halfweave.measure.operating import OperatingPoint
from halfweave.measure.passes import ErrorSoFar
from halfweave.measure.timing import Interval
from halfweave.measure.work import Energy
from halfweave.report import proof, wording
from halfweave.report.sources import joined
from halfweave.report.tables import results_document, rows_of
from halfweave.report.verdict import verdict
from halfweave.results.measurement import Measurement, Protection
from halfweave.results.record import CampaignRecord
from halfweave.results.results import speedup_of_precision, standing_document

from .workspace import Workspace

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Variant:
    """One measured variant. docs/python.md describes its fields."""

    id: str
    changes: str
    status: str
    error: float | None
    speedup: Interval | None
    buffer_bytes: int | None
    emulated: bool
    confirmed: bool  # timed again after it was picked, so luck in the search has not raised its speedup
    validated: bool | None  # whether it meets the campaign's budget on all other inputs; None if that was not tried
    within_budget: bool  # on all the inputs that it has met
    proven: bool
    not_proven: str | None  # the reason's code
    standing: str = field(repr=False)  # the same in a sentence
    failed_on: str | None = field(repr=False)  # the name of the other inputs
    share_of_change: float | None = field(repr=False)
    formats: dict[str, str] = field(repr=False)
    encodings: dict[str, dict[str, float]] = field(repr=False)  # the `scale` and `offset` of each fitted site
    arithmetic: str = field(repr=False)
    parameters: dict[str, str | int | float] = field(repr=False)
    message: str | None = field(repr=False)
    seconds: float | None = field(repr=False)
    kernel_seconds: dict[str, float] = field(repr=False)
    timed_on: str | None = field(repr=False)
    growth: tuple[ErrorSoFar, ...] = field(repr=False)
    energy: Energy | None = field(repr=False)
    metrics: dict[str, dict[str, float]] = field(repr=False)
    speedup_from: dict[str, Interval] = field(repr=False)
    speedup_of_precision: Interval | None = field(repr=False)
    operating_point: OperatingPoint | None = field(repr=False)
    protection: Protection | None = field(repr=False)
    _record: CampaignRecord = field(repr=False)
    _workspace: Workspace = field(repr=False)

    @property
    def source(self) -> str:
        """The kernel that was measured."""
        export = self._record.export_of(self.id)
        if export is None:
            raise InputError(f"it has no kernel: {self.message}", f"variant {self.id}")
        return joined(export.texts).decode(errors="replace")

    @property
    def settings(self) -> list[str]:
        """The words for `--set` that give this variant, but for its arithmetic."""
        results = self._record.results
        return results.summary.space.settings_of(results.history.latest[self.id])

    def export(self, folder: PathLike) -> None:
        """Write what `halfweave export` does: the kernel, its diff, the host's changes and a C header."""
        files = exported_files(self._record, self._record.results.history.latest[self.id])
        for name in files:
            self._workspace.check_not_an_original(Path(folder, name))
        write_export(Path(folder), files)


class Result:
    """All that a search measured, and what it recommends."""

    def __init__(self, record: CampaignRecord, workspace: Workspace, url: str | None = None) -> None:
        self.url = url  # of its page, if a server has it
        self._record = record
        self._workspace = workspace
        self._results = record.results
        self._history = record.results.history

    @property
    def verdict(self) -> str:
        return verdict(self._results)

    @property
    def warnings(self) -> list[str]:
        return self._workspace.without_file_name(self._results.warnings)

    @cached_property
    def variants(self) -> dict[str, Variant]:
        return {key: self._as_variant(measurement) for key, measurement in self._history.latest.items()}

    @property
    def screened(self) -> int:
        """How many more variants were judged on a part of a long pass."""
        return len(self._results.screened)

    @property
    def emulated(self) -> bool:
        """Whether it is from the emulator, where nothing is timed and `smallest` is what is recommended."""
        return self._results.summary.emulated

    @property
    def best(self) -> Variant | None:
        return self._variant_of(self._history.best)

    @property
    def candidate(self) -> Variant | None:
        """The unproven leader, for as long as no variant is proven."""
        return self._variant_of(self._history.candidate)

    @property
    def smallest(self) -> Variant | None:
        """The variant with the smallest buffers within the budget."""
        return self._variant_of(self._history.smallest)

    @property
    def protected(self) -> Variant | None:
        """The fastest within the budget that has checksums."""
        return self._variant_of(self._history.protected)

    @property
    def original(self) -> Variant:
        return self.variants[self._history.original_id]

    @property
    def front(self) -> list[Variant]:
        """The variants that no other beats in both error and speedup (or bytes), the most accurate first."""
        return [self.variants[measurement.key] for measurement in self._history.front]

    def best_within(self, budget: float) -> Variant | None:
        """The best under another budget, from the same measurements."""
        return self._variant_of(self._history.pick_for(budget).best)

    def smallest_within(self, budget: float) -> Variant | None:
        """The smallest under another budget, from the same measurements."""
        return self._variant_of(self._history.smallest_within(budget))

    def to_dict(self) -> dict[str, Any]:
        """The results document, as `halfweave tune --json` prints it."""
        return results_document(self._results)

    def to_frame(self) -> Any:
        """A pandas data frame with a row for each variant. It needs pandas."""
        try:
            import pandas
        except ImportError:
            raise MachineError("a data frame needs pandas: pip install pandas") from None

        return pandas.DataFrame(rows_of(self._results)).set_index("id")

    def plot(self, of: str = "speedup") -> Any:
        """The front of `speedup` or of `energy`, as a Plotly figure. On the emulator, the first has bytes."""
        from plotly.graph_objects import Figure

        from halfweave.report.figures import standalone

        return Figure(standalone(self._results, of))

    def save(self, path: PathLike) -> None:
        """Write the results, by the path's ending: .zip, .html, .csv, .t4.json or .json.

        A .zip holds everything, for `load` and `Client.upload`.
        """
        self._workspace.check_not_an_original(Path(path))
        save(self._record, Path(path))

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"warning: {warning}" for warning in self.warnings)])

    def _repr_html_(self) -> str:
        """The report, in a frame that keeps its styles and the notebook's apart."""
        page = html.escape(as_text(self._record, ".html"))
        attributes = 'title="Halfweave" style="width:100%;height:820px;border:0"'
        return f'<iframe {attributes} sandbox="allow-scripts allow-downloads" srcdoc="{page}"></iframe>'

    def _variant_of(self, measurement: Measurement | None) -> Variant | None:
        return self.variants[measurement.key] if measurement else None

    def _as_variant(self, measurement: Measurement) -> Variant:
        summary = self._results.summary
        return Variant(
            id=measurement.key,
            changes=wording.changes(measurement, summary.space.original),
            status=measurement.status,
            error=measurement.error,
            speedup=measurement.speedup,
            buffer_bytes=measurement.buffer_bytes,
            emulated=measurement.emulated,
            confirmed=measurement.confirmed,
            standing=proof.sentence(summary, measurement),
            share_of_change=measurement.share_of_change,
            formats=measurement.formats,
            encodings={site: encoding.model_dump() for site, encoding in measurement.encodings.items()},
            arithmetic=measurement.arithmetic,
            parameters=summary.space.tuning.own | measurement.parameters,
            message=measurement.message,
            seconds=measurement.seconds,
            kernel_seconds=measurement.kernel_seconds,
            timed_on=measurement.timed_on,
            growth=measurement.growth,
            energy=measurement.energy,
            metrics=measurement.outputs,
            speedup_from=measurement.speedup_from,
            speedup_of_precision=speedup_of_precision(summary.space, measurement),
            operating_point=measurement.operating_point,
            protection=measurement.protection,
            _record=self._record,
            _workspace=self._workspace,
            **standing_document(self._history.rule, measurement),
        )


def load(path: PathLike) -> Result:
    """Read an archive that `Result.save`, `halfweave tune --save` or a server wrote."""
    workspace = Workspace()
    with open_archive(Path(path), str(path)) as archive:
        return Result(archive.record(workspace.path), workspace)
