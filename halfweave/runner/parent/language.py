"""Tell a target's language before it is parsed, since parsing takes the macros of a device that runs it."""

from typing import Any

from halfweave.campaign.load import read_document
from halfweave.core.errors import InputError
from halfweave.languages.registry import DEFAULT_LANGUAGE, language_of
from halfweave.runner.target import Target


def language_of_target(target: Target) -> str:
    """A campaign that names no source gets the default, and the child then says what is wrong with it."""
    if not target.is_campaign:
        return language_of(target.file).name
    try:
        file = _first_file(read_document(target.folder, target.file).get("source"))
    except (InputError, OSError):
        file = target.file
    return language_of(file).name if isinstance(file, str) else DEFAULT_LANGUAGE.name


def _first_file(source: Any) -> Any:
    """A campaign's `source` is a name, a table with one, or a list of either."""
    if isinstance(source, list) and source:
        source = source[0]
    return source.get("file") if isinstance(source, dict) else source
