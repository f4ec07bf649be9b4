"""Work out a variant's energy at each setting of a device: by a model of its faults, or from runs at those settings."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from halfweave.core.errors import InputError
from halfweave.measure.timing import Interval
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.transforms.checksums.limits import MOST_SUSPECTS
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT, Checksums

from . import wording
from .energy_plan import DeviceSetting, EnergyPlan
from .voltage_table import VoltageRow


def modelled(results: Results, rows: Sequence[VoltageRow], key: str | None = None) -> EnergyPlan:
    """The campaign gives the times of the product, its checksums and a correction. The table gives the rest."""
    _check_timed(results)
    variant = results.history.latest.get(key) if key else results.history.protected
    if variant is None or not PROTECT.chosen(variant):
        raise InputError("a table needs a variant that is protected; `protect` in an aspect gives those", key)
    protection, checksums_speedup = variant.protection, variant.speedup_from.get(Checksums.name)
    if not (protection and variant.seconds and checksums_speedup):
        raise InputError("it was not timed again, so its checksums' cost is not known", f"variant {variant.key}")
    if protection.repeats:
        raise InputError("its time includes repeated products; inject fewer faults", f"variant {variant.key}")
    correction_seconds = protection.mending_seconds or 0
    unprotected_seconds = variant.seconds * min(checksums_speedup.value, 1)
    faultless_seconds = max(variant.seconds - protection.replaced * correction_seconds, unprotected_seconds)

    settings = [_with_checksums(row, protection.products, faultless_seconds, correction_seconds) for row in rows]
    stock = max(rows, key=lambda row: (row.volts, row.speed))
    # Where there are no faults, a host could do without checksums.
    settings += [
        _without_checksums(row, unprotected_seconds) for row in rows if row is stock or not row.faults_per_second
    ]
    return EnergyPlan.of(variant, settings, baseline=_without_checksums(stock, unprotected_seconds).name)


def _with_checksums(row: VoltageRow, products: int, pass_seconds: float, correction_seconds: float) -> DeviceSetting:
    """A product is tried until it has no more faults than the checksums can correct."""
    product_seconds = pass_seconds / row.speed / products
    faults = row.faults_per_second * pass_seconds / row.speed / products
    single_faults = min(faults * (1 - row.spoiling_share), 1e30)
    # Poisson's chances of each number of faults that can be corrected, with none that spoils the product.
    chances = [math.exp(-faults) * single_faults**count / math.factorial(count) for count in range(MOST_SUSPECTS + 1)]
    success = sum(chances)
    if success < 1e-6:
        return DeviceSetting(name=row.name, source="model", remark="hardly any try succeeds")
    corrections = sum(count * chance for count, chance in enumerate(chances))
    seconds = products * (product_seconds + corrections * correction_seconds / row.speed) / success
    remark = f"{wording.figure(faults)} faults in a product, and {1 - success:.1%} of tries repeated"
    return DeviceSetting(name=row.name, source="model", joules=row.watts * seconds, seconds=seconds, remark=remark)


def _without_checksums(row: VoltageRow, pass_seconds: float) -> DeviceSetting:
    seconds = pass_seconds / row.speed
    wrong_share = -math.expm1(-row.faults_per_second * seconds)
    return DeviceSetting(
        name=f"{row.name}, without checksums",
        source="model",
        joules=row.watts * seconds,
        seconds=seconds,
        protected=False,
        correct=not wrong_share,
        remark=f"{wording.figure(wrong_share)} of its passes are wrong" if wrong_share else "no faults",
    )


def measured(runs: Mapping[str, Results], key: str | None = None) -> EnergyPlan:
    """Compare one variant in runs of one campaign, by their files. Its joules include whatever recovery took place."""
    for file, results in runs.items():
        _check_timed(results, file)
    first_file, first_run = next(iter(runs.items()))
    if not key:
        default = first_run.history.protected or first_run.history.best
        key = default.key if default else first_run.history.original_id
    _check_comparable(runs)
    stock = first_run.history.latest.get(key)
    if stock is None:
        raise InputError("no variant has this id", f"{first_file}: {key}")
    settings = []
    file_with_timings: dict[tuple[float, ...], str] = {}
    for file, results in runs.items():
        variant = results.history.latest.get(key)
        if variant and variant.samples:
            twin = file_with_timings.setdefault(variant.samples, file)
            if twin != file:
                raise InputError(f"it has the very timings of {twin}; measure with --fresh, or reuse = false", file)
        settings.append(_measured_setting(file, results, variant))
    checksums_speedup = stock.speedup_from.get(Checksums.name)
    checksums_cost = 1 / checksums_speedup.value - 1 if checksums_speedup else None
    return EnergyPlan.of(stock, settings, settings[0].name, checksums_cost)


def _check_timed(results: Results, file: str | None = None) -> None:
    if not results.is_timed:
        raise InputError("these results are from the emulator, which gives no times and no energy to plan with", file)


def _check_comparable(runs: Mapping[str, Results]) -> None:
    for (file, run), (next_file, next_run) in pairwise(runs.items()):
        summary, next_summary = run.summary, next_run.summary
        if summary.space.sites != next_summary.space.sites or summary.buffer_bytes != next_summary.buffer_bytes:
            raise InputError(f"it is another campaign than {file}", next_file)
        if run.device and next_run.device and run.device.name != next_run.device.name:
            raise InputError(f"it is from another device than {file}", next_file)


def _measured_setting(file: str, results: Results, variant: Measurement | None) -> DeviceSetting:
    meter = results.device.meter if results.device else None
    if not meter:
        raise InputError("its device had no energy meter, and estimates hold for one setting only; use --table", file)
    if variant and FAULTS.chosen(variant):
        cause = "its faults were injected, so it says nothing of the setting; run it without injectFaults"
        raise InputError(cause, file)
    fields: dict[str, object] = {
        "name": f"{file} ({wording.operating_point(variant.operating_point if variant else None)})",
        "source": meter,
        "protected": bool(variant and PROTECT.chosen(variant)),
    }
    if variant is None:
        fields["remark"] = "the variant was not measured"
    elif variant.status != "ok" or not results.history.holds(variant):
        fields["remark"] = variant.message or "it misses the budget"
    elif not (variant.energy and variant.energy.joules):
        fields["remark"] = "its energy was not measured"
    else:
        energy, joules = variant.energy, variant.energy.joules
        interval = Interval(value=joules, low=energy.joules_low or joules, high=energy.joules_high or joules)
        fields |= {"joules": joules, "interval": interval, "seconds": variant.seconds}
        if variant.protection:
            fields["remark"] = f"{wording.counted(variant.protection.replaced, 'element')} mended"
        else:
            fields["remark"] = "faults would go unseen"
    return DeviceSetting.model_validate(fields)
