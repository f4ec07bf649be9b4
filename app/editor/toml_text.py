"""Read and change single values of a campaign file, and leave its comments and layout as they are."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, Item

from halfweave.campaign.load import parse_document

from ..schemas import In

MAX_FORM_BYTES = 2**16  # tomlkit takes about a second for so many

_MARKER = "\N{OBJECT REPLACEMENT CHARACTER}"

KeyPath = Sequence[str | int]
# How a field's text is read. `value` is a number, an inline table or an expression, and `list` has such with commas.
# `kept` is a value that stays when it is empty, and `new` is NAME = VALUE.
FieldKind = Literal["text", "value", "kept", "list", "words", "flag", "new"]


class Edit(In):
    path: list[str | int]
    kind: FieldKind
    text: str


def as_toml(text: str, file: str) -> str:
    """Converts a campaign file that is JSON, and leaves any other as it is."""
    if not text.lstrip().startswith("{"):
        return text
    return tomlkit.dumps(_without_nulls(parse_document(text, file)))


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
    if isinstance(value, list) and kind in ("list", "words"):
        separator = ", " if kind == "list" else " "
        return separator.join(as_field(inner, "value") for inner in value)
    return str(value) if isinstance(value, str) else _inline(value)


def _inline(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{tomlkit.key(key).as_string()} = {_inline(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}"
    return str(tomlkit.item(value).as_string())


def _value(text: str) -> Item:
    with suppress(TOMLKitError, ValueError):
        if re.fullmatch(r"-?(\.\d+|\d+\.)([eE][-+]?\d+)?", text):  # numbers to people, but not to TOML
            return tomlkit.item(float(text))
        value = tomlkit.value(text)
        if isinstance(value, int | float | list | dict):
            return value
    return tomlkit.string(text)


def _parts(text: str) -> list[str]:
    """Splits it at the commas that no bracket encloses."""
    parts, depth = [""], 0
    for char in text:
        if char in "([{":
            depth += 1
        elif char in ")]}":
            depth -= 1
        if char == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip() for part in parts if part.strip()]


def _array(values: Sequence[Any]) -> Array:
    array = tomlkit.array()
    array.extend(values)
    return array


def _from_field(text: str, kind: FieldKind) -> Any:
    match kind:
        case "text":
            return text
        case "flag":
            return True
        case "words":
            return _array([text])
        case "list":
            return _array([_value(part) for part in _parts(text)])
        case _:
            return _value(text)


def edited(text: str, edits: Sequence[Edit]) -> str:
    for edit in edits:
        document = tomlkit.parse(text)
        # An edit of what the text no longer has is dropped, and the form then shows so.
        with suppress(LookupError, TypeError, ValueError, AttributeError, TOMLKitError):
            _apply(document, edit)
            text = tomlkit.dumps(document)
    return text


def _apply(document: Any, edit: Edit) -> None:
    path, kind, text = list(edit.path), edit.kind, edit.text.strip()
    if kind == "new":
        name, _, text = (part.strip() for part in text.partition("="))
        path, kind = [*path, name], "kept"
    table, key = document, path[-1]
    for part in path[:-1]:
        table = table[part] if isinstance(part, int) else table.setdefault(part, tomlkit.table())
    if not text and kind != "kept":
        table.pop(key, None)
        return
    table[key] = _from_field(text, kind)
    if path[0] == "buffers" and key in ("init", "file"):
        for rival in {"init", "values", "file"} - {key}:
            table.pop(rival, None)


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
