"""All commands, and how their errors end the process."""

import signal
import sys
from contextlib import suppress
from itertools import takewhile
from typing import Annotated

import typer

from halfweave.core.disk import naming_full_disk
from halfweave.core.errors import HalfweaveError, InputError

from . import admin, capture, check, export, kernels, machine, plan, prove, run, service, tune
from .output import fail, say

app = typer.Typer(
    name="halfweave",
    help="Find which variables of an OpenCL or CUDA kernel can be half or float, and what that gains and costs.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich's help shows a flag as though it took a value
    pretty_exceptions_enable=False,
)


def _tell_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to load

        say(version("halfweave"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_tell_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


# In the order in which the help lists them.
for command in (
    capture.capture,
    capture.apply,
    prove.prove,
    kernels.inspect,
    kernels.init,
    kernels.weave,
    run.run,
    tune.tune,
    export.export,
    check.check,
    plan.plan,
    machine.devices,
    machine.doctor,
    service.serve,
    service.worker,
    service.submit,
):
    app.command()(command)
app.add_typer(admin.app, name="admin")


def run_command() -> None:
    # Ending by an exception lets child processes and temporary files go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    as_json = "--json" in takewhile(lambda word: word != "--", sys.argv)
    try:
        # Left to itself, Typer reports a wrong flag as text alone.
        with naming_full_disk():
            try:
                sys.exit(app(standalone_mode=not as_json))
            finally:
                with suppress(BrokenPipeError):
                    sys.stdout.flush()
    except typer.TyperException as error:
        fail(InputError(error.format_message()), as_json=as_json)
    except HalfweaveError as error:
        fail(error, as_json=as_json)
