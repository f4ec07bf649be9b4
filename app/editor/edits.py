"""Make the form's edits in a campaign file, and leave its comments and layout as they are."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal

import tomlkit
from tomlkit.exceptions import TOMLKitError

from halfweave.campaign.model import ORIGINS

from ..schemas import In
from . import steps
from .launches import Signatures, add_buffer, new_launch
from .line_ends import usual_line_end, with_lf
from .toml_text import FieldKind, from_field, value_at

# What a button or a field that adds something does. `constant` takes NAME = VALUE, `buffer` a name, and `launch` a
# kernel's. `buffer argument` adds a buffer and passes it.
Action = Literal["constant", "buffer", "buffer argument", "launch", "loop", "swap", "repeat", "up", "down", "remove"]

_MOST_ARGUMENTS = 1000


class Edit(In):
    path: list[str | int]
    kind: FieldKind | Action
    text: str = ""


def edited(text: str, edits: Sequence[Edit], signatures: Signatures | None = None) -> str:
    """`text` is valid TOML, and so is the result."""
    if not edits:
        return text
    line_end, text = usual_line_end(text), with_lf(text)
    for edit in edits:
        # An edit of what the text no longer has is dropped, and the form then shows so.
        with suppress(LookupError, TypeError, ValueError, AttributeError, TOMLKitError):
            changed = _with_edit(text, edit, signatures or {})
            tomllib.loads(changed)
            text = changed
    return text.replace("\n", line_end)


def _with_edit(text: str, edit: Edit, signatures: Signatures) -> str:
    document = tomlkit.parse(text if text.endswith("\n") or not text else text + "\n")
    path, typed = edit.path, edit.text.strip()
    match edit.kind:
        case "constant":
            name, _, value = (part.strip() for part in typed.partition("="))
            _set(document, [*path, name], "kept", value)
        case "buffer":
            add_buffer(document, typed)
        case "buffer argument":
            add_buffer(document, typed, init="uniform(0, 1)")
            _set(document, path, "kept text", typed)
        case "launch":
            steps.append(document, path, new_launch(document, typed, signatures[typed]))
        case "loop":
            steps.append(document, path, steps.new_loop(document))
        case "swap":
            steps.append(document, path, steps.new_swap(document))
        case "remove" if path[-2:-1] != ["steps"]:
            del value_at(document, path[:-1])[path[-1]]
        case "repeat" | "up" | "down" | "remove":
            return steps.rearranged(text, path, edit.kind)
        case kind:
            _set(document, path, kind, typed)
    return tomlkit.dumps(document)


def _set(document: Any, path: list[str | int], kind: FieldKind, text: str) -> None:
    holder, key = document, path[-1]
    for part, following in pairwise(path):
        if isinstance(part, str) and part not in holder:
            holder[part] = tomlkit.array() if isinstance(following, int) else tomlkit.table()
        holder = holder[part]
    if not text and not kind.startswith("kept"):
        holder.pop(key, None)
        return
    while isinstance(key, int) and len(holder) <= key < _MOST_ARGUMENTS:
        holder.append("")
    holder[key] = from_field(text, kind)
    if path[0] == "buffers" and len(path) == 3 and key in ORIGINS:
        for rival in set(ORIGINS) - {key}:
            holder.pop(rival, None)
