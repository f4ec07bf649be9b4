"""The arguments and options that several commands share."""

import math
import shlex
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.selection import ARITHMETICS
from halfweave.core.errors import InputError
from halfweave.measure.metrics import DEFAULT_METRIC, metric_of
from halfweave.transforms.registry import PARAMETER_TYPES
from halfweave.transforms.sums.transformation import PRIVATE_SUM

_LISTED_FIRST = ("vector-width", "a call", "relaxed-math", "cut-loop")


def _parameters_in_words() -> str:
    """Each type of parameter that `--set` takes. A private sum is set as a site is."""
    marks = [type_.mark for type_ in PARAMETER_TYPES if type_ is not PRIVATE_SUM]
    words = ["a call" if mark == "()" else mark for mark in marks]
    *others, last = dict.fromkeys([*_LISTED_FIRST, *words])
    return f"{', '.join(others)} or {last}"


CampaignFile = Annotated[
    Path,
    typer.Argument(metavar="CAMPAIGN", help="A campaign file, TOML or JSON, or an archive (.zip).", show_default=False),
]
AnyFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A kernel, or a campaign (.toml or .json).", show_default=False)
]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Includes = Annotated[list[Path] | None, typer.Option("-I", metavar="FOLDER", help="Look for headers there too.")]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="SITE=FORMAT",
        help=f"Give a site a format, or a value to a tuned constant, {_parameters_in_words()}."
        " SITE may be a glob; later ones win.",
    ),
]
Arithmetic = Annotated[
    str, typer.Option(metavar="|".join(ARITHMETICS), help="The narrowest format that operations run in.")
]
DeviceWish = Annotated[
    str | None,
    typer.Option("--device", envvar="HALFWEAVE_DEVICE", help="A number from `halfweave devices`, or a part of a name."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, to standard output.")]
SaveAs = Annotated[
    list[Path] | None,
    typer.Option("--save", metavar="OUT", help="Write the results as .zip (an archive), .csv, .t4.json or .json."),
]
ExportFolder = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="Export the best variant there; on the emulator, the smallest."),
]
ProgramWords = Annotated[
    list[str], typer.Argument(metavar="-- COMMAND...", help="The program, with its arguments.", show_default=False)
]
KernelNames = Annotated[
    list[str] | None, typer.Option("--kernel", metavar="NAME", help="Capture only this kernel. It can be repeated.")
]
Launches = Annotated[str | None, typer.Option(metavar="FIRST-LAST", help="Capture only these launches, from 1.")]
Budget = Annotated[float | None, typer.Option(metavar="B", help="The NRMSE that a program's results may have.")]
Verify = Annotated[
    str | None, typer.Option(metavar="CHECK", help="A shell command that has to exit with 0 after the program.")
]


def checked_budget(budget: float | None) -> float:
    allowed = metric_of(DEFAULT_METRIC).default_budget if budget is None else budget
    if allowed is None or not 0 <= allowed < math.inf:
        raise InputError("it has to be a number from 0 up", "--budget")
    return allowed


def build_options(defines: list[str] | None, includes: list[Path] | None) -> tuple[str, ...]:
    words = [
        *(f"-D{define}" for define in defines or ()),
        *(f"-I{folder.absolute()}" for folder in includes or ()),
    ]
    return tuple(map(shlex.quote, words))
