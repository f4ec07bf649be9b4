"""The campaign on other inputs, which its winners are checked on."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from halfweave.core.errors import InputError, suggest

from .expressions import RANDOM, names_in
from .file_keys import FileKeys
from .load import place_in
from .model import ORIGINS, Campaign, Validate

Document = Mapping[str, Any]


class OtherInputs(NamedTuple):
    """The campaign with another seed, or with the changes of one [[validate]] table."""

    name: str
    document: Document  # of a whole campaign
    place: str
    named: bool = False  # the campaign asks for it under [[validate]]


def other_inputs(campaign: Campaign, document: Document, file: str) -> list[OtherInputs]:
    """Other seeds, if there is anything random, and then what the campaign names under [[validate]]."""
    cases = _other_seeds(campaign, document, file)
    for position, (case, written) in enumerate(zip(campaign.cases, document.get("validate", ()), strict=True)):
        place = place_in(file, ["validate", position])
        _check_case(case, campaign, place)
        if case.name and any(other.name == case.name for other in cases):
            raise InputError(f"the name '{case.name}' is taken", f"{place}.name")
        cases.append(OtherInputs(case.name or _described(written), _changed(document, written), place, named=True))
    return cases


def _other_seeds(campaign: Campaign, document: Document, file: str) -> list[OtherInputs]:
    # A file of outputs holds only for the campaign's own seed.
    if not _is_random(campaign) or campaign.quality.reference_file is not None:
        return []
    first = campaign.search.seed + 1
    place = place_in(file, ["search", "other_seeds"])
    seeds = range(first, first + campaign.search.other_seeds)
    return [OtherInputs(f"seed {seed}", _changed(document, {"seed": seed}), place) for seed in seeds]


def _check_case(case: Validate, campaign: Campaign, place: str) -> None:
    _check_known("constant", case.constants, campaign.constants, f"{place}.constants")
    _check_known("buffer", case.buffers, campaign.buffers, f"{place}.buffers")
    if tuned := sorted(case.constants.keys() & campaign.search.parameters.keys()):
        raise InputError(f"'{tuned[0]}' is tuned, so each variant brings its own value", f"{place}.constants")
    if campaign.quality.reference_file is not None and case.reference is None:
        raise InputError("`reference` is missing: the campaign's file of outputs holds for its own inputs", place)


def _check_known(kind: str, given: Document, known: Document, place: str) -> None:
    if unknown := sorted(given.keys() - known.keys()):
        raise InputError(f"unknown {kind} '{unknown[0]}'; {suggest(unknown[0], known)}", place)


def check_differ(own: Campaign, other: Campaign) -> None:
    is_reseeded = own.search.seed != other.search.seed and _is_random(own)
    if own.constants == other.constants and own.buffers == other.buffers and not is_reseeded:
        raise InputError("these are the search's own inputs; give other `constants`, `buffers` or `seed`")


def _is_random(campaign: Campaign) -> bool:
    return not names_in([buffer.init for buffer in campaign.buffers.values()]).isdisjoint(RANDOM)


def _changed(document: Document, case: Document) -> Document:
    buffers = dict(document["buffers"])
    for name, changes in case.get("buffers", {}).items():
        # New data replaces the old, together with the keys that said how to read that.
        has_new_data = any(key in changes for key in ORIGINS)
        replaced = (*ORIGINS, *FileKeys.model_fields) if has_new_data else ()
        buffers[name] = {key: value for key, value in buffers[name].items() if key not in replaced} | changes
    return {
        **document,
        "constants": document.get("constants", {}) | case.get("constants", {}),
        "buffers": buffers,
        "quality": document.get("quality", {}) | _picked(case, "reference"),
        "search": document.get("search", {}) | _picked(case, "seed", "timeout"),
    }


def _picked(table: Document, *keys: str) -> dict[str, Any]:
    return {key: table[key] for key in keys if key in table}


def _described(case: Document) -> str:
    parts = [f"{name} = {value}" for name, value in case.get("constants", {}).items()]
    parts += [str(changes.get("file") or f"another {name}") for name, changes in case.get("buffers", {}).items()]
    if "seed" in case:
        parts.append(f"seed {case['seed']}")
    return ", ".join(parts)
