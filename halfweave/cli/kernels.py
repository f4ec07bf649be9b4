"""The commands that only read and rewrite source."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from halfweave.api.measuring import fitted
from halfweave.api.selection import variant_named
from halfweave.core.errors import InputError, MachineError, suggest
from halfweave.core.formats import FLOAT
from halfweave.core.writing import check_replaceable, write_files
from halfweave.problem.summary import Setup
from halfweave.report import wording
from halfweave.report.sources import joined
from halfweave.results.results import sites_document
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .options import (
    AnyFile,
    Arithmetic,
    AsJson,
    Defines,
    DeviceWish,
    Includes,
    Settings,
    build_options,
)
from .output import note, print_json, say, warn
from .tables import print_sites


def inspect(
    file: AnyFile,
    defines: Defines = None,
    includes: Includes = None,
    device: DeviceWish = None,
    as_json: AsJson = False,
) -> None:
    """List the sites of a kernel or a campaign. With --device, as that device's macros make them."""
    target = Target.at(file, build_options(defines, includes))
    with Runner() as runner:
        summary = runner.load(target, device).summary if device else runner.parse(target)
    warn(summary.warnings)
    if as_json:
        print_json(sites_document(summary, with_space=target.is_campaign))
        return
    print_sites(summary)
    if target.is_campaign:
        say(wording.space_size(summary.space))
        if summary.cases:
            say(f"Winners are checked on other inputs: {'; '.join(case.name for case in summary.cases)}.")


def init(
    kernel: Annotated[Path, typer.Argument(help="An OpenCL C or CUDA file.", show_default=False)],
    defines: Defines = None,
    includes: Includes = None,
    out: Annotated[Path | None, typer.Option(help="Write the draft to this new file, instead of printing it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Draft a campaign file from a kernel's signature."""
    if out and out.is_file():
        raise InputError("this file exists already; remove it, or name another", str(out))
    if out:
        check_replaceable(out, lambda _: False, "a draft")
    # Paths in a campaign start at its own folder. A printed draft is meant to be saved beside the kernel.
    home = (out or kernel).absolute().parent
    folders = [shlex.quote(f"-I{os.path.relpath(folder, home)}") for folder in includes or ()]
    with Runner() as runner:
        runner.parse(Target.at(kernel, build_options(defines, includes), is_campaign=False))
        draft = runner.draft(kernel.stem, os.path.relpath(kernel, home), (*build_options(defines, None), *folders))
    if out:
        write_files({out: draft.encode()})
        note(f"Wrote {out}. Make its sizes and inputs real, then run: halfweave tune {shlex.quote(str(out))}")
    if as_json:
        print_json({"campaign": draft})
    elif not out:
        sys.stdout.buffer.write(draft.encode())


def _use_device_if_any(runner: Runner, target: Target, wish: str | None) -> None:
    try:
        runner.choose_device_for(target, wish)
    except MachineError:
        if wish:
            raise
        warn(["no device for this source works here, so half accesses get the portable spelling, which can be slow"])


def weave(
    file: AnyFile,
    settings: Settings = None,
    arithmetic: Arithmetic = FLOAT,
    defines: Defines = None,
    includes: Includes = None,
    device: DeviceWish = None,
    standalone: Annotated[bool, typer.Option("--standalone", help="Inline all headers and -D values.")] = False,
    source: Annotated[str | None, typer.Option(help="Which source to print, if the campaign has several.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print one variant's source."""
    target = Target.at(file, build_options(defines, includes))
    with Runner() as runner:
        _use_device_if_any(runner, target, device)
        summary = runner.parse(target)
        variant = variant_named(summary.space, settings, arithmetic)
        if variant.unfitted:
            if runner.device is None:
                raise MachineError("fitting a format takes a device; or state the range under [ranges]", target.file)
            variant = fitted(runner, Setup(summary=summary, device=runner.device), variant, is_prepared=False)
        texts = runner.weave(variant, standalone=standalone)
    if source is not None:
        if source not in texts:
            raise InputError(f"unknown source '{source}'; {suggest(source, texts)}", "--source")
        texts = {source: texts[source]}
    if as_json:
        sources = {name: text.decode(errors="replace") for name, text in texts.items()}
        print_json({"id": variant.key, **variant.model_dump(), "sources": sources})
    else:
        sys.stdout.buffer.write(joined(texts))
