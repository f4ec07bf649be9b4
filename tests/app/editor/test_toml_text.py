"""Edits of a campaign file, and the lines that messages are about."""

import tomllib

import pytest

from halfweave.app.editor.edits import Edit, edited
from halfweave.app.editor.faults import located
from halfweave.app.editor.line_ends import saved_as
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
        (["buffers", "speed", "shape"], "list", "16,16", [16, 16]),
        (["buffers", "speed", "shape"], "list", "512, 512", [512, 512]),
        (["buffers", "speed", "shape"], "list", "65,536, 3", ["65,536", 3]),
        (["buffers", "speed", "shape"], "list", "10,000", ["10,000"]),
        (["quality", "budget"], "value", "0,001", "0,001"),
        (["quality", "budget"], "value", "1 000", "1 000"),
        (["constants", "n"], "kept", "", ""),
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


def test_an_edit_of_a_campaign_with_crlf_changes_one_line():
    before = NESTED.replace("\n", "\r\n")
    after = edited(before, [Edit(path=["quality", "budget"], kind="value", text="0.25")])
    assert after == before.replace("budget = 1e-3", "budget = 0.25") != before
    added = edited(before, [Edit(path=["constants"], kind="constant", text="m = 2"), Edit(path=[], kind="loop")])
    assert added.count("\n") == added.count("\r\n") > before.count("\n")


@pytest.mark.parametrize(
    ("original", "edited_text", "wanted"),
    [
        (b"a\r\nb\r\nc", "a\nB\nnew\nc", b"a\r\nB\r\nnew\r\nc"),
        (b"a\rb\r", "a\nB\n", b"a\rB\r"),
        (b"}\n}\r\nb\r\n}\r\n}\n", "}\n}\nB\n}\n}\n", b"}\n}\r\nB\r\n}\r\n}\n"),
        (b"\xef\xbb\xbfa\nb\n", "\xe9\nb\n", b"\xef\xbb\xbf\xc3\xa9\nb\n"),
        (b"a\n// caf\xe9\nb\n", "A\n// caf\ufffd\nB\n", b"A\n// caf\xe9\nB\n"),
    ],
    ids=["CRLF", "CR", "mixed", "byte order mark", "Latin-1"],
)
def test_the_lines_of_a_source_that_are_not_edited_keep_their_bytes(original, edited_text, wanted):
    assert saved_as(original, edited_text) == wanted
