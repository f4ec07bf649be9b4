"""Read a campaign file, and say where it is wrong."""

import json
import keyword
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from pydantic import ValidationError

from halfweave.core.errors import InputError
from halfweave.core.folder import Folder

from .expressions import Expression, names_in
from .model import Campaign, Source
from .spelling import misspelt_number_at

MAX_CAMPAIGN_BYTES = 2**20
_DEVICE_ITEMS = "device_items"  # a name that constants can use


def place_in(file: str, path: Sequence[str | int]) -> str:
    """A place for a message, as in "campaign.toml: steps[0].args"."""
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"{file}: {field.removeprefix('.')}" if field else file


def check_name(name: str, place: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"'{name}' cannot be a name in expressions", place)


def read_document(folder: Folder, file: str, *, is_named_as_kernel: bool = False) -> dict[str, Any]:
    return parse_document(folder.read_text(file, MAX_CAMPAIGN_BYTES), file, is_named_as_kernel=is_named_as_kernel)


def campaign_of(document: Mapping[str, Any], file: str) -> Campaign:
    constants = constants_of(document.get("constants", {}), file)
    try:
        campaign = Campaign.model_validate(
            {"name": PurePath(file).stem, **document, "constants": constants}, context=constants
        )
    except ValidationError as error:
        raise explained(error, file) from None
    if campaign.quality.metric_name is not None:
        cause = "give it in Python, as the argument `metric_name` beside the function"
        raise InputError(cause, place_in(file, ["quality", "metric_name"]))
    sources = [_with_constants(source, number, constants, file) for number, source in enumerate(campaign.source)]
    return campaign.model_copy(update={"source": sources, "options": list(build_options(document, file))})


def _with_constants(source: str | Source, number: int, constants: dict[str, int | float], file: str) -> str | Source:
    if isinstance(source, str):
        return source
    place = place_in(file, ["source", number, "options"])
    return source.model_copy(update={"options": [_filled(option, constants, place) for option in source.options]})


def build_options(document: Mapping[str, Any], file: str) -> tuple[str, ...]:
    """The options, with the constants filled in. They can be had from a campaign that is wrong elsewhere."""
    constants = constants_of(document.get("constants", {}), file)
    written = document.get("options", [])
    options = written if isinstance(written, list | tuple) else [written]
    return tuple(
        _filled(str(option), constants, place_in(file, ["options", position]))
        for position, option in enumerate(options)
    )


def explained(error: ValidationError, file: str) -> InputError:
    """Pydantic's first complaint, in the words of Halfweave's other messages."""
    first = error.errors()[0]
    path = [part for part in first["loc"] if not str(part).startswith("<")]  # without the tags of steps
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        return InputError(f"`{path[-1]}` is missing", place_in(file, path[:-1]))
    if first["type"] in ("model_type", "dict_type"):
        message = "expected a table"
    return InputError(message[0].lower() + message[1:].replace(" after validation", ""), place_in(file, path))


def parse_document(text: str, file: str, *, is_named_as_kernel: bool = False) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for key, value in pairs:
            if key in table:
                raise InputError(f"the key '{key}' is given twice in one object", file)
            table[key] = value
        return table

    try:
        # No TOML document starts with a brace, and a form's field has no file name to go by.
        if text.lstrip().startswith("{") or file.lower().endswith(".json"):
            document = json.loads(text, object_pairs_hook=without_repeats)
            if not isinstance(document, dict):
                raise InputError("expected a JSON object", file)
            return document
        return tomllib.loads(text)
    except json.JSONDecodeError as error:
        cause = misspelt_number_at(text.split("\n")[error.lineno - 1], error.colno - 1) or error.msg
        raise InputError(f"not valid JSON: {cause}", f"{file}:{error.lineno}:{error.colno}") from None
    except tomllib.TOMLDecodeError as error:
        raise _not_toml(error, text, file, is_named_as_kernel) from None
    except (RecursionError, ValueError):
        raise InputError("it nests too deeply, or holds a number with too many digits", file) from None


def _not_toml(error: tomllib.TOMLDecodeError, text: str, file: str, is_named_as_kernel: bool) -> InputError:
    cause, _, where = str(error).rpartition(" (at ")
    # It is a line and a column, or else "end of document".
    position = re.findall(r"\d+", where) or [str(len(text.splitlines()))]
    lines, number = text.split("\n"), int(position[0])
    line = lines[number - 1] if number <= len(lines) else ""
    if is_named_as_kernel:
        cause += "; this is a kernel, and `halfweave init` drafts its campaign"
    elif "\r" in line.rstrip("\r"):
        cause = "its lines end in CR alone; save it with LF or CRLF line ends"
    elif line.startswith("```"):
        cause = "``` is Markdown's; remove this line"
    elif advice := misspelt_number_at(line, int(position[1]) - 1 if position[1:] else len(line)):
        cause = advice
    elif any(quote in line for quote in "\u201c\u201d\u2018\u2019"):
        cause += "; the line has typographic quotes"
    elif "\N{NO-BREAK SPACE}" in line:
        cause += "; the line has a non-breaking space"
    return InputError(f"not valid TOML: {cause}", ":".join([file, *position]))


def sized_for_device(document: Mapping[str, Any], file: str, device_items: int) -> dict[str, Any]:
    """With numbers in place of the constants that depend on the device."""
    written = document.get("constants", {})
    values = constants_of(written, file, device_items)
    sized = {name: values[name] for name, value in written.items() if _DEVICE_ITEMS in names_in(value)}
    return {**document, "constants": written | sized} if sized else dict(document)


def constants_of(written: Any, file: str, device_items: int = 0) -> dict[str, int | float]:
    if not isinstance(written, dict):
        raise InputError("expected a table", place_in(file, ["constants"]))
    constants: dict[str, int | float] = {}
    for name, value in written.items():
        place = place_in(file, ["constants", name])
        check_name(name, place)
        constants[name] = Expression(value, place).number({_DEVICE_ITEMS: device_items, **constants})
    return constants


def _filled(option: str, constants: dict[str, int | float], place: str) -> str:
    """Replace each `{expression}` by its value, and doubled braces by single ones."""

    def value(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        return repr(Expression(match[1], place).number(constants))

    return re.sub(r"\{\{|\}\}|\{([^{}]*)\}", value, option)
