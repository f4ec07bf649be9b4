"""The command line."""

import signal
import sys

import typer

from ..errors import HalfweaveError
from . import kernels, measuring, service
from .output import fail

app = typer.Typer(
    name="halfweave",
    help="Find which variables of an OpenCL kernel can be half or float, and what that gains and costs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    *(kernels.inspect, kernels.init, kernels.weave),
    *(measuring.run, measuring.tune, measuring.export, measuring.devices),
    *(service.serve, service.worker, service.submit),
):
    app.command()(command)


def main() -> None:
    # Ending by an exception lets child processes and temporary files go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app()
    except HalfweaveError as error:
        fail(error, as_json="--json" in sys.argv)
