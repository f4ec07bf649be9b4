"""Turn the values of a campaign file into the texts of fields and back, and find their lines."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Item

from halfweave.campaign.load import parse_document
from halfweave.campaign.spelling import may_be_one_number

MAX_FORM_BYTES = 2**16  # tomlkit takes about a second for so many

_MARKER = "\N{OBJECT REPLACEMENT CHARACTER}"

KeyPath = Sequence[str | int]
# How a field's text is read. `value` is a number, an inline table or an expression, and `list` has such with commas.
# `kept` is a value whose key stays when the field is empty, and `kept list` is such a list.
FieldKind = Literal["text", "kept text", "value", "kept", "list", "kept list", "words", "flag"]


def is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def as_toml(text: str, file: str) -> str:
    """Converts a campaign file that is JSON, and leaves any other as it is."""
    return tomlkit.dumps(_without_nulls(parse_document(text, file))) if is_json(text) else text


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    return value


def as_field(value: Any, kind: FieldKind) -> str:
    """Gives the text that a field of the form shows for a value."""
    if value is None:
        return ""
    if isinstance(value, list) and kind in ("list", "kept list", "words"):
        separator = " " if kind == "words" else ", "
        return separator.join(as_field(inner, "value") for inner in value)
    return str(value) if isinstance(value, str) else inline_text(value)


def inline_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(inline_text, value))}]"
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{tomlkit.key(key).as_string()} = {inline_text(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}"
    return str(tomlkit.item(value).as_string())


def inline(value: Any) -> Item:
    """Gives a copy that is written on one line."""
    return tomlkit.value(inline_text(value))


def from_field(text: str, kind: FieldKind) -> Any:
    match kind:
        case "text" | "kept text":
            return text
        case "flag":
            return True
        case "words":
            return inline([text])
        case "list" | "kept list":
            return inline([_value(part) for part in _parts(text)])
        case _:
            return _value(text)


def _value(text: str) -> Item:
    with suppress(TOMLKitError, ValueError):
        if re.fullmatch(r"-?(\.\d+|\d+\.)([eE][-+]?\d+)?", text):  # numbers to people, but not to TOML
            return tomlkit.item(float(text))
        value = tomlkit.value(text)
        if isinstance(value, int | float | list | dict):
            return value
    return tomlkit.string(text)


def _parts(text: str) -> list[str]:
    """Splits it at the commas that no bracket encloses.

    What may be one number, as 65,536 may, stays whole. The campaign's check then asks which is meant.
    """
    unclear = [found.span() for found in re.finditer(r"(?<![\w.])\d+(,\d+)+", text) if may_be_one_number(found[0])]
    parts, depth = [""], 0
    for position, char in enumerate(text):
        if char in "([{":
            depth += 1
        elif char in ")]}":
            depth -= 1
        if char == "," and depth == 0 and not any(start < position < end for start, end in unclear):
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip() for part in parts if part.strip()]


def value_at(document: Any, path: KeyPath) -> Any:
    for key in path:
        document = document[key]
    return document


def table_in(document: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Gives an empty table for one that is missing, or that is no table."""
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def path_in(place: str) -> list[str | int]:
    """Undoes `place_in`, for the part behind the file's name."""
    return [int(index) if index else name for index, name in re.findall(r"\[(\d+)\]|([^.\[\]]+)", place)]


def line_of(text: str, path: KeyPath) -> int | None:
    """Finds that value, or the nearest that is there. tomlkit keeps no places, so this looks where a marker shows."""
    with suppress(TOMLKitError, RecursionError):
        document: Any = tomlkit.parse(text)
        holder: Any = None
        key, value, path = None, document, list(path)
        while isinstance(value, dict | list) and value:
            keys = list(value) if isinstance(value, dict) else range(len(value))
            wanted = path.pop(0) if path else None
            if wanted not in keys and holder is None:
                return None
            holder = value
            key = wanted if wanted in keys else keys[0]
            value = holder[key]
        if holder is not None and not isinstance(holder, AoT):
            holder[key] = _MARKER
            return tomlkit.dumps(document).partition(_MARKER)[0].count("\n") + 1
    return None
