"""The cache of searches with no server: every measurement made here, under its campaign's fingerprint."""

from contextlib import suppress

from pydantic import ValidationError

from halfweave.core.cache_folder import cache_folder, warn_of_cache
from halfweave.core.devices import Device
from halfweave.core.frozen import Frozen
from halfweave.core.variants import Variant
from halfweave.problem.summary import Summary

from .measurement import Measurement
from .requests import Stopped
from .results import Results
from .reuse import reusable, with_valid_errors


class _SearchEnd(Frozen):
    """How the last search ended, with its summary before and after a device's runner filled that in."""

    parsed: Summary
    prepared: Summary
    stopped: Stopped | None
    measurements: tuple[Measurement, ...]


class MeasurementCache:
    """A line for each measurement, only ever added to, so a run that is killed keeps all that it had."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._path = cache_folder() / "measurements" / f"{summary.fingerprint}.jsonl"
        self._end = self._path.with_suffix(".json")
        self._unwritten = b""

    def reusable_for(self, prepared: Summary) -> list[Measurement]:
        return reusable(prepared, self._latest().values())

    def variant(self, key: str) -> Variant | None:
        found = self._latest().get(key)
        return found.variant if found else None

    def measurement(self, key: str, prepared: Summary) -> Measurement | None:
        """None if its error is against another reference than the campaign has now."""
        return next(
            (
                found
                for found in with_valid_errors(prepared, self._latest().values())
                if found.key == key and not found.is_screened
            ),
            None,
        )

    def keep(self, measurements: list[Measurement]) -> None:
        # Starting with a line break keeps a line that was cut short from spoiling the next.
        for measurement in measurements:
            self._unwritten += b"\n" + measurement.model_dump_json(exclude_defaults=True).encode()
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(self._unwritten)
            self._unwritten = b""
        except OSError as error:
            warn_of_cache(error)

    def forget(self) -> None:
        for path in (self._path, self._end):
            with suppress(OSError):
                path.unlink()

    def note_end(self, results: Results) -> None:
        measurements = tuple(results.tried.latest.values())
        end = _SearchEnd(
            parsed=self._summary, prepared=results.summary, stopped=results.stopped, measurements=measurements
        )
        self.keep([])
        try:
            # In place: if this fails, an earlier search's end must not pass for this one's.
            self._end.write_text(end.model_dump_json(exclude_unset=True))
        except OSError as error:
            warn_of_cache(error)

    def results(self, device: Device) -> Results | None:
        """The last search's results, if it was of this very campaign and came to its end."""
        with suppress(OSError, ValidationError):
            end = _SearchEnd.model_validate_json(self._end.read_bytes())
            has_same_reference = end.parsed.quality.has_default_reference == self._summary.quality.has_default_reference
            if end.stopped and has_same_reference and end.parsed.model_dump() == self._summary.model_dump():
                return Results(end.prepared, device, end.measurements, end.stopped)
        return None

    def _latest(self) -> dict[str, Measurement]:
        latest: dict[str, Measurement] = {}
        with suppress(OSError), self._path.open("rb") as lines:
            for line in lines:
                with suppress(ValidationError):
                    measurement = Measurement.model_validate_json(line)
                    latest[measurement.key] = measurement.after(latest.get(measurement.key))
        return latest
