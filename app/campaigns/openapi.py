"""Describe the two bodies that submit a campaign. The route reads them itself, so FastAPI cannot."""

import tomllib
from importlib import resources
from typing import Any

from ..teams.schemas import WHICH_TEAM

_FILE = {"type": "string", "format": "binary"}
_OPTIONAL_FIELDS = {
    "team": {"type": "string", "description": WHICH_TEAM},
    "device": {"type": "string", "description": "A part of the name of a worker's device. Leave it out for any."},
    "tags": {"type": "string", "description": "Separated by commas."},
}
_STORED = {"type": "string", "description": "A stored one: its id, its name, or NAME@VERSION."}

FORM_FIELDS = {
    "campaign": {**_FILE, "description": "The campaign file, such as [example.toml](/static/frontend/example.toml)."},
    "files": {
        "type": "array",
        "items": _FILE,
        "description": "The files that it names, such as [example.cl](/static/frontend/example.cl).",
    },
    **_OPTIONAL_FIELDS,
}


def _json_example() -> dict[str, Any]:
    """The example that the API's page offers as files. Submitting those stores the kernel that this one names."""
    campaign = tomllib.loads((resources.files("halfweave.frontend") / "static" / "example.toml").read_text("utf-8"))
    return {"kernel": campaign.pop("source"), **campaign}


BODIES = {
    "multipart/form-data": {"schema": {"type": "object", "required": ["campaign"], "properties": FORM_FIELDS}},
    "application/json": {
        "schema": {
            "type": "object",
            "description": "A campaign file, with these keys in place of `source` and `aspect`.",
            "required": ["kernel"],
            "properties": {"kernel": _STORED, "aspect": _STORED, **_OPTIONAL_FIELDS},
        },
        "example": _json_example(),
    },
}
