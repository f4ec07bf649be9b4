"""What `halfweave plan` finds: a device's settings in order of the energy that a correct result takes at each."""

import math
from collections.abc import Sequence
from typing import Literal

from halfweave.core.errors import InputError
from halfweave.core.frozen import Frozen
from halfweave.measure.timing import Interval
from halfweave.results.measurement import Measurement

from . import wording


class DeviceSetting(Frozen):
    """A voltage and clock, with what one pass costs there."""

    name: str
    source: Literal["model", "nvml", "hwmon", "rapl"]
    joules: float | None = None  # for one pass with a correct result; None if there is none to be had
    interval: Interval | None = None
    seconds: float | None = None
    protected: bool = True
    correct: bool = True  # if not, its joules are only there to compare with
    remark: str = ""


class EnergyPlan(Frozen):
    variant: str
    settings: tuple[DeviceSetting, ...]  # the cheapest first
    best: str | None
    baseline: str  # the first that was measured, or the table's highest voltage without checksums
    saving: float | None  # against that. It may be negative.
    unseen: float | None = None  # the variant's limit on a fault that its checksums miss
    checksums_cost: float | None = None  # the share of time that they add, if the baseline has them too

    @classmethod
    def of(
        cls, variant: Measurement, settings: Sequence[DeviceSetting], baseline: str, checksums_cost: float | None = None
    ) -> "EnergyPlan":
        unseen = variant.protection.unseen if variant.protection else None
        if variant.protection and unseen is None:
            raise InputError("on its inputs, its checksums give no bound for an unseen fault", f"variant {variant.key}")
        ordered = sorted(settings, key=lambda setting: setting.joules or math.inf)
        best = next((setting for setting in ordered if setting.joules and setting.correct), None)
        baseline_joules = next(setting.joules for setting in settings if setting.name == baseline)
        return cls(
            variant=variant.key,
            settings=tuple(ordered),
            best=best.name if best else None,
            baseline=baseline,
            saving=1 - best.joules / baseline_joules if best and best.joules and baseline_joules else None,
            unseen=unseen,
            checksums_cost=checksums_cost,
        )

    @property
    def verdict(self) -> str:
        best = next((setting for setting in self.settings if setting.name == self.best), None)
        if best is None:
            return "No setting gives a correct result."
        origin = "Modelled, not measured" if best.source == "model" else f"Measured by {best.source}"
        saving = ""
        if self.saving:
            saving = f", {abs(self.saving):.1%} {'less' if self.saving > 0 else 'more'} than at {self.baseline}"
        sentences = [f"{origin}: the least energy for a correct result is at {best.name}{saving}."]
        if close := [other.name for other in self.settings if other is not best and _overlaps(other, best)]:
            sentences.append(f"Its interval overlaps that of {', '.join(close)}.")
        if self.checksums_cost:
            sentences.append(
                f"A safe setting could do without the checksums, which add {self.checksums_cost:.1%} to the time."
            )
        if self.unseen and best.protected:
            sentences.append(
                f"Correct means that no single fault over {wording.figure(self.unseen)} of the result's RMS is left."
            )
        return " ".join(sentences)


def _overlaps(dearer: DeviceSetting, cheaper: DeviceSetting) -> bool:
    if dearer.interval is None or cheaper.interval is None:
        return False
    return dearer.interval.low <= cheaper.interval.high
