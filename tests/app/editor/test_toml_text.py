"""Edits of a campaign file, and the lines that messages are about."""

import tomllib

import pytest

from halfweave.app.editor.faults import located
from halfweave.app.editor.toml_text import Edit, edited
from tests.servers import SMALL_CAMPAIGN
from tests.support import ROOT

NESTED = (ROOT / "examples" / "stencil" / "campaign.toml").read_text()


@pytest.mark.parametrize(
    ("path", "kind", "text", "wanted"),
    [
        (["quality", "budget"], "value", "1e-4", 1e-4),
        (["quality", "budget"], "value", "1e-", "1e-"),
        (["quality", "budget"], "value", ".001", 0.001),
        (["search", "formats"], "list", "float, half,", ["float", "half"]),
        (["name"], "text", '5 "quoted" \\', '5 "quoted" \\'),
        (["buffers", "speed", "shape"], "list", "max(n, 2), 3", ["max(n, 2)", 3]),
        (["buffers", "speed", "output"], "flag", "true", True),
        (["buffers", "now", "init"], "value", '{ x = "i" }', {"x": "i"}),
        (["steps", 0, "steps", 0, "args", 3], "kept", "", ""),
    ],
)
def test_an_edit_changes_its_value_and_nothing_else(path, kind, text, wanted):
    after = edited(NESTED, [Edit(path=path, kind=kind, text=text)])
    table = expected = tomllib.loads(NESTED)
    for key in path[:-1]:
        table = table[key] if isinstance(key, int) else table.setdefault(key, {})
    table[path[-1]] = wanted
    assert tomllib.loads(after) == expected
    assert after.splitlines()[0] == NESTED.splitlines()[0]  # a comment


def test_a_file_takes_the_place_of_an_expression_and_an_empty_field_removes_its_key():
    edits = [
        Edit(path=["buffers", "x", key], kind="text", text=text) for key, text in (("file", "x.npy"), ("shape", ""))
    ]
    assert tomllib.loads(edited(SMALL_CAMPAIGN, edits))["buffers"]["x"] == {"file": "x.npy"}


@pytest.mark.parametrize(
    ("message", "file", "line"),
    [
        ("c.toml: steps[0].steps[1].swap[0]: no", "sub/c.toml", "{ swap"),
        ("c.toml: buffers.speed.shape[1]: no", "sub/c.toml", "speed = "),
        ("c.toml: quality.metric: no", "sub/c.toml", "budget = "),
        ("../k.cl:6:2: no", "k.cl", "n = "),
    ],
)
def test_a_message_is_put_at_its_line(message, file, line):
    fault = located(message, "sub/c.toml", NESTED, ["k.cl"])
    assert (fault.file, fault.cause) == (file, "no")
    assert NESTED.splitlines()[fault.line - 1].strip().startswith(line)
