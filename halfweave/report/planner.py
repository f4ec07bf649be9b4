"""Choose the operating point with the least energy for a correct result."""

import csv
import difflib
import io
import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from halfweave.campaign.load import explained
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.core.frozen import Frozen
from halfweave.measure.timing import Interval
from halfweave.results.measurement import Measurement
from halfweave.results.results import Results
from halfweave.transforms.checksums.limits import MOST_SUSPECTS
from halfweave.transforms.checksums.transformation import FAULTS, PROTECT

from . import wording

_TABLE_BYTES = 2**20


class Setting(Frozen):
    name: str
    source: Literal["model", "nvml", "hwmon", "rapl"]
    joules: float | None = None  # for one pass with a correct result; None if there is none to be had
    interval: Interval | None = None
    seconds: float | None = None
    protected: bool = True
    correct: bool = True  # if not, its joules are only there to compare with
    remark: str = ""


class Plan(Frozen):
    variant: str
    settings: tuple[Setting, ...]  # the cheapest first
    best: str | None
    baseline: str  # the first that was measured, or the table's highest voltage without checksums
    saving: float | None  # against that. It may be negative.
    unseen: float | None = None  # the variant's limit on a fault that its checksums miss
    checksums_cost: float | None = None  # the share of time that they add, if the baseline has them too


class Row(Frozen):
    """Of an administrator's table."""

    volts: float = Field(gt=0)
    watts: float = Field(gt=0)
    faults_per_second: float = Field(ge=0)
    speed: float = Field(default=1, gt=0)  # over that at which the campaign ran
    spoiling_share: float = Field(default=0, ge=0, le=1)  # of faults that spoil many elements, and cost a repeat


def read_table(path: Path) -> list[Row]:
    lines = Folder(Path()).read_text(str(path), _TABLE_BYTES).splitlines()
    start = next((at for at, line in enumerate(lines) if "volts" in line.lower() and "watts" in line.lower()), None)
    if start is None:
        raise InputError("no line has the column names volts, watts and faults_per_second", str(path))
    delimiter = max(",;\t", key=lines[start].count)
    names, *records = csv.reader(io.StringIO("\n".join(lines[start:])), delimiter=delimiter)
    names = [name.strip().lower().replace(" ", "_") for name in names]
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"the column '{name}' stands twice", f"{path}:{start + 1}")
        # Other columns are passed over, but a misspelt optional one must not be.
        if name not in Row.model_fields and difflib.get_close_matches(name, Row.model_fields):
            raise InputError(f"unknown column '{name}'; {suggest(name, Row.model_fields)}", f"{path}:{start + 1}")
    rows = []
    for number, record in enumerate(records, start + 2):
        cells = [cell.strip() for cell in record]
        if any(cell for name, cell in zip_longest(names, cells) if not name):
            raise InputError(
                "it has more values than there are columns; write decimals with a point", f"{path}:{number}"
            )
        try:
            if any(cells):
                rows.append(Row.model_validate({name: cell for name, cell in zip(names, cells, strict=False) if cell}))
        except ValidationError as error:
            raise explained(error, f"{path}:{number}") from None
    if not rows:
        raise InputError("it has no rows", str(path))
    return rows


def modelled(results: Results, rows: Sequence[Row], key: str | None = None) -> Plan:
    """The campaign gives the times of the product, its checksums and mending. The table gives the rest."""
    one = results.history.latest.get(key) if key else results.history.protected
    if one is None or not PROTECT.chosen(one):
        raise InputError("a table needs a variant that is protected; `protect` in an aspect gives those", key)
    if not (one.protection and one.seconds and (share := one.speedup_from.get("protection"))):
        raise InputError("it was not timed again, so its checksums' cost is not known", f"variant {one.key}")
    seen = one.protection
    if seen.repeats:
        raise InputError("its time includes repeated products; inject fewer faults", f"variant {one.key}")
    mending, bare = seen.mending_seconds or 0, one.seconds * min(share.value, 1)
    clean = max(one.seconds - seen.replaced * mending, bare)
    settings = []
    for row in rows:
        name = _name_of(row)
        each, faults = clean / row.speed / seen.products, row.faults_per_second * clean / row.speed / seen.products
        single = faults * (1 - row.spoiling_share)
        # Poisson's chances of each number of faults that can be mended, with none that spoils the product.
        chances = [
            math.exp(-faults) * min(single, 1e30) ** count / math.factorial(count) for count in range(MOST_SUSPECTS + 1)
        ]
        mended = sum(count * chance for count, chance in enumerate(chances))
        if (success := sum(chances)) < 1e-6:
            settings.append(Setting(name=name, source="model", remark="hardly any try succeeds"))
            continue
        seconds = seen.products * (each + mended * mending / row.speed) / success
        remark = f"{wording.figure(faults)} faults in a product, and {1 - success:.1%} of tries repeated"
        settings.append(Setting(name=name, source="model", joules=row.watts * seconds, seconds=seconds, remark=remark))
    stock = max(rows, key=lambda row: (row.volts, row.speed))
    baseline = f"{_name_of(stock)}, without checksums"
    for row in (row for row in rows if row is stock or not row.faults_per_second):
        wrong = -math.expm1(-row.faults_per_second * (seconds := bare / row.speed))
        remark = f"{wording.figure(wrong)} of its passes are wrong" if wrong else "no faults"
        plain = {
            "joules": row.watts * seconds,
            "seconds": seconds,
            "protected": False,
            "correct": not wrong,
            "remark": remark,
        }
        settings.append(
            Setting.model_validate({"name": f"{_name_of(row)}, without checksums", "source": "model", **plain})
        )
    return _plan(one, settings, baseline)


def _name_of(row: Row) -> str:
    return f"{row.volts:g} V" + f" at {row.speed:g} times the speed" * (row.speed != 1)


def measured(campaigns: Mapping[str, Results], key: str | None = None) -> Plan:
    """One variant, in runs of one campaign at several settings. Its joules include whatever recovery took place."""
    (first_name, first), *_ = campaigns.items()
    chosen = first.history.protected or first.history.best
    key = key or (chosen.key if chosen else first.history.original_id)
    for (name, one), (other_name, other) in pairwise(campaigns.items()):
        if (one.summary.space.sites, one.summary.buffer_bytes) != (
            other.summary.space.sites,
            other.summary.buffer_bytes,
        ):
            raise InputError(f"it is another campaign than {name}", other_name)
        if one.device and other.device and one.device.name != other.device.name:
            raise InputError(f"it is from another device than {name}", other_name)
    found = {name: results.history.latest.get(key) for name, results in campaigns.items()}
    if (stock := found[first_name]) is None:
        raise InputError("no variant has this id", f"{first_name}: {key}")
    settings, timings = [], dict[tuple[float, ...], str]()
    for name, variant in found.items():
        if variant and variant.samples and (twin := timings.setdefault(variant.samples, name)) != name:
            raise InputError(f"it has the very timings of {twin}; measure with --fresh, or reuse = false", name)
        settings.append(_measured(name, campaigns[name], variant))
    share = stock.speedup_from.get("protection")
    return _plan(stock, settings, settings[0].name).model_copy(update={"checksums_cost": share and 1 / share.value - 1})


def _measured(file: str, results: Results, one: Measurement | None) -> Setting:
    meter = results.device and results.device.meter
    if not meter:
        raise InputError("its device had no energy meter, and estimates hold for one setting only; use --table", file)
    if one and FAULTS.chosen(one):
        raise InputError(
            "its faults were injected, so it says nothing of the setting; run it without injectFaults", file
        )
    name = f"{file} ({wording.operating_point(one.operating_point if one else None)})"
    values: dict[str, object] = {"name": name, "source": meter, "protected": bool(one and PROTECT.chosen(one))}
    if one is None:
        values["remark"] = "the variant was not measured"
    elif one.status != "ok" or not results.history.holds(one):
        values["remark"] = one.message or "it misses the budget"
    elif not (one.energy and (joules := one.energy.joules)):
        values["remark"] = "its energy was not measured"
    else:
        interval = Interval(value=joules, low=one.energy.joules_low or joules, high=one.energy.joules_high or joules)
        remark = (
            f"{wording.counted(one.protection.replaced, 'element')} mended"
            if one.protection
            else "faults would go unseen"
        )
        values |= {"joules": joules, "interval": interval, "seconds": one.seconds, "remark": remark}
    return Setting.model_validate(values)


def _plan(variant: Measurement, settings: Sequence[Setting], baseline: str) -> Plan:
    unseen = variant.protection.unseen if variant.protection else None
    if variant.protection and unseen is None:
        raise InputError("on its inputs, its checksums give no bound for an unseen fault", f"variant {variant.key}")
    ordered = sorted(settings, key=lambda one: one.joules or math.inf)
    best = next((one for one in ordered if one.joules and one.correct), None)
    usual = next(one.joules for one in settings if one.name == baseline)
    saving = 1 - best.joules / usual if best and best.joules and usual else None
    name = best.name if best else None
    return Plan(
        variant=variant.key, settings=tuple(ordered), best=name, baseline=baseline, saving=saving, unseen=unseen
    )


def verdict(plan: Plan) -> str:
    if (best := next((one for one in plan.settings if one.name == plan.best), None)) is None:
        return "No setting gives a correct result."
    origin = "Modelled, not measured" if best.source == "model" else f"Measured by {best.source}"
    saving = plan.saving and f", {abs(plan.saving):.1%} {'less' if plan.saving > 0 else 'more'} than at {plan.baseline}"
    sentences = [f"{origin}: the least energy for a correct result is at {best.name}{saving or ''}."]
    others = (one for one in plan.settings if one is not best)
    if close := [
        one.name for one in others if best.interval and one.interval and one.interval.low <= best.interval.high
    ]:
        sentences.append(f"Its interval overlaps that of {', '.join(close)}.")
    if plan.checksums_cost:
        sentences.append(
            f"A safe setting could do without the checksums, which add {plan.checksums_cost:.1%} to the time."
        )
    if plan.unseen and best.protected:
        sentences.append(
            f"Correct means that no single fault over {wording.figure(plan.unseen)} of the result's RMS is left."
        )
    return " ".join(sentences)
