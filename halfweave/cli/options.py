"""The arguments and options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from halfweave.core.errors import InputError
from halfweave.core.formats import FLOAT, HALF, format_named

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
        help="Give a site a format, or a value to a tuned constant, vector-width, a call, relaxed-math,"
        " cut-loop, herd-if, protect-product or inject-faults."
        " SITE may be a glob; later ones win.",
    ),
]
Arithmetic = Annotated[str, typer.Option(metavar="float|half", help="The narrowest format that operations run in.")]
DeviceWish = Annotated[
    str | None,
    typer.Option("--device", envvar="HALFWEAVE_DEVICE", help="A number from `halfweave devices`, or a part of a name."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document, and nothing else, to standard output.")]


def build_options(defines: list[str] | None, includes: list[Path] | None) -> tuple[str, ...]:
    words = [
        *(f"-D{define}" for define in defines or ()),
        *(f"-I{folder.absolute()}" for folder in includes or ()),
    ]
    return tuple(map(shlex.quote, words))


def arithmetic_named(name: str) -> str:
    format_ = format_named(name, "--arithmetic")
    if format_ not in (FLOAT, HALF):
        raise InputError(f"it is float or half, not {format_}", "--arithmetic")
    return format_
