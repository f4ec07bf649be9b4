"""The campaign on other inputs, which its winners are checked on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from halfweave.core.errors import InputError, suggest

from .expressions import RANDOM
from .file_keys import FileKeys
from .load import place_in
from .model import Campaign
from .tuning import names_in

_ORIGINS = ("init", "values", "file")

Document = Mapping[str, Any]


class OtherInputs(NamedTuple):
    name: str
    document: Document  # of a whole campaign
    place: str
    named: bool = False


def other_inputs(campaign: Campaign, document: Document, file: str) -> list[OtherInputs]:
    """Other seeds, if there is anything random, and then what the campaign names under [[validate]]."""
    search, is_given = campaign.search, campaign.quality.reference_file is not None
    seeds = search.other_seeds if _is_random(campaign) and not is_given else 0
    cases = [
        OtherInputs(f"seed {seed}", _changed(document, {"seed": seed}), place_in(file, ["search", "other_seeds"]))
        for seed in range(search.seed + 1, search.seed + 1 + seeds)
    ]
    for at, (case, written) in enumerate(zip(campaign.cases, document.get("validate", ()), strict=True)):
        place = place_in(file, ["validate", at])
        for key, given, known in (
            ("constants", case.constants, campaign.constants),
            ("buffers", case.buffers, campaign.buffers),
        ):
            if unknown := sorted(given.keys() - known.keys()):
                raise InputError(f"unknown {key[:-1]} '{unknown[0]}'; {suggest(unknown[0], known)}", f"{place}.{key}")
        if tuned := sorted(case.constants.keys() & search.parameters.keys()):
            raise InputError(f"'{tuned[0]}' is tuned, so each variant brings its own value", f"{place}.constants")
        if is_given and case.reference is None:
            raise InputError("`reference` is missing: the campaign's file of outputs holds for its own inputs", place)
        name = case.name or _described(written)
        if any(other.name == name for other in cases) and case.name:
            raise InputError(f"the name '{name}' is taken", f"{place}.name")
        cases.append(OtherInputs(name, _changed(document, written), place, named=True))
    return cases


def check_differ(own: Campaign, other: Campaign) -> None:
    reseeded = own.search.seed != other.search.seed and _is_random(own)
    if own.constants == other.constants and own.buffers == other.buffers and not reseeded:
        raise InputError("these are the search's own inputs; give other `constants`, `buffers` or `seed`")


def _is_random(campaign: Campaign) -> bool:
    return not names_in([buffer.init for buffer in campaign.buffers.values()]).isdisjoint(RANDOM)


def _changed(document: Document, case: Document) -> Document:
    buffers = dict(document["buffers"])
    for name, changes in case.get("buffers", {}).items():
        replaced = (*_ORIGINS, *FileKeys.model_fields) if changes.keys() & set(_ORIGINS) else ()
        buffers[name] = {key: value for key, value in buffers[name].items() if key not in replaced} | changes
    return {
        **document,
        "constants": document.get("constants", {}) | case.get("constants", {}),
        "buffers": buffers,
        "quality": document.get("quality", {}) | {key: case[key] for key in ("reference",) if key in case},
        "search": document.get("search", {}) | {key: case[key] for key in ("seed", "timeout") if key in case},
    }


def _described(case: Document) -> str:
    parts = [f"{name} = {value}" for name, value in case.get("constants", {}).items()]
    parts += [changes.get("file") or f"another {name}" for name, changes in case.get("buffers", {}).items()]
    return ", ".join(map(str, parts + [f"seed {case.get('seed')}"] * ("seed" in case)))
