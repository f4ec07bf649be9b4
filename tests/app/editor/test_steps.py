"""Adding, moving and removing steps, and launches that follow their kernel's parameters."""

import re
import tomllib

import pytest

from halfweave.app.editor.edits import Edit, edited
from halfweave.app.editor.launches import following
from halfweave.core.layouts import Layout, Parameter
from tests.servers import SMALL_CAMPAIGN

START = '# first\nsource = "k.cl"\n'
END = "\n# of the budget\n[quality]\nbudget = 1e-3\n"
# The same steps, in the three ways that TOML can write them.
WRITTEN = {
    "tables": """
[[steps]]
kernel = "a"  # of a

# of the loop
[[steps]]
for = "t"
range = [4]

[[steps.steps]]
kernel = "b"  # of b

[[steps.steps]]
kernel = "c"

[[steps]]
kernel = "d"
""",
    "mixed": """
[[steps]]
kernel = "a"  # of a

# of the loop
[[steps]]
for = "t"
range = [4]
steps = [
  { kernel = "b" },  # of b
  { kernel = "c" },
]

[[steps]]
kernel = "d"
""",
    "inline": """steps = [
  { kernel = "a" },  # of a
  # of the loop
  { for = "t", range = [4], steps = [{ kernel = "b" }, { kernel = "c" }] },  # of b
  { kernel = "d" }
]
""",
}


def outline(steps):
    """Such as "a(bc)d", with a loop in brackets and a swap as a tilde."""
    return "".join(f"({outline(step['steps'])})" if "for" in step else step.get("kernel", "~") for step in steps)


def path_to(*positions):
    return [part for position in positions for part in ("steps", position)]


@pytest.mark.parametrize("style", WRITTEN)
@pytest.mark.parametrize(
    ("actions", "wanted"),
    [
        ([("down", 0)], "(abc)d"),
        ([("up", 2)], "a(bcd)"),
        ([("up", 1, 0)], "ab(c)d"),
        ([("down", 1, 1)], "a(b)cd"),
        ([("down", 1, 0)], "a(cb)d"),
        ([("up", 1)], "(bc)ad"),
        ([("down", 1)], "ad(bc)"),
        ([("up", 0), ("down", 2)], "a(bc)d"),
        ([("repeat", 0)], "(a)(bc)d"),
        ([("repeat", 1)], "a((bc))d"),
        ([("repeat", 1, 1), ("swap", 1, 1)], "a(b(c~))d"),
        ([("repeat", 2), ("down", 1)], "a((bc)d)"),
        ([("loop",), ("down", 2)], "a(bc)(d)"),
        ([("loop", 1), ("swap", 1, 2), ("swap",)], "a(bc(~))d~"),
        ([("remove", 2)], "a(bc)"),
        ([("remove", 1, 1), ("up", 1, 0), ("up", 3)], "ab(d)"),
        ([("remove", 2), ("remove", 1), ("remove", 0), ("swap",)], "~"),
    ],
)
def test_steps_are_added_and_moved_and_the_comments_stay(style, actions, wanted):
    before = START + WRITTEN[style] + END
    after = edited(before, [Edit(path=path_to(*positions), kind=kind) for kind, *positions in actions])
    document = tomllib.loads(after)
    assert outline(document.pop("steps")) == wanted
    assert document == {"source": "k.cl", "quality": {"budget": 1e-3}}
    may_go = {"# of a", "# of b"} if wanted == "~" else set()
    assert sorted(re.findall("#.*", after)) == sorted(set(re.findall("#.*", before)) - may_go)
    variables = re.findall(r'for = "(\w+)"', after)
    assert len(set(variables)) == len(variables)


def signature(*names):
    """Of buffers if their names are single letters, and else of numbers."""
    return [Parameter(name, "buffer" if len(name) == 1 else "value", 0, Layout.of("double")) for name in names]


@pytest.mark.parametrize(
    ("parameters", "arguments"),
    [
        (["x", "y", "by", "gain"], ["x", "y", 0.3, ""]),
        (["x", "gain", "y", "by"], ["x", "", "y", 0.3]),
        (["x", "y", "size", "by"], ["x", "y", "size", 0.3]),
        (["by", "x", "y"], [0.3, "x", "y"]),
        (["x", "y", "factor"], ["x", "y", 0.3]),
        (["y", "by"], ["y", 0.3]),
    ],
    ids=["new", "new in the middle", "named as a constant", "moved", "renamed", "removed"],
)
def test_each_argument_stays_with_its_parameter(parameters, arguments):
    before = SMALL_CAMPAIGN.replace("0.3]", "0.3]  # x, y, by") + "[constants]\nsize = 4\n"
    after = following(before, {"scale": ["x", "y", "by"]}, {"scale": signature(*parameters)})
    assert tomllib.loads(after)["steps"][0]["args"] == arguments
    assert f"]  # {', '.join(parameters)}\n" in after


def test_a_launch_follows_a_renamed_kernel_and_not_one_that_cannot_be_read():
    before = {"scale": ["x", "y", "by"]}
    after = following(SMALL_CAMPAIGN, before, {"stretch": signature("x", "y", "by")})
    assert after == SMALL_CAMPAIGN.replace('"scale"', '"stretch"')
    assert following(SMALL_CAMPAIGN, before, {}) == SMALL_CAMPAIGN


def test_a_new_launch_gets_its_buffers_and_sizes_and_invents_no_number():
    after = edited(SMALL_CAMPAIGN, [Edit(path=[], kind="launch", text="add")], {"add": signature("y", "z", "gain")})
    document = tomllib.loads(after)
    assert document["steps"][1] == {"kernel": "add", "args": ["y", "z", ""], "global": [65536]}
    assert document["buffers"]["y"] == tomllib.loads(SMALL_CAMPAIGN)["buffers"]["y"]
    assert document["buffers"]["z"]["shape"] == [65536]
