"""The commands that start or reach a server. The app and the workers are loaded by name, and only here."""

import importlib
from pathlib import Path
from typing import Annotated, Any

import typer

from halfweave.api.campaigns import campaign_file_of
from halfweave.backends.registry import LANGUAGE_NAMES
from halfweave.core.disk import temporary_folder
from halfweave.core.errors import InputError, suggest
from halfweave.core.garbage import loading_modules
from halfweave.results.record import named_together
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .options import AsJson, CampaignFile, DeviceWish
from .output import note, print_json, progress_bar, say, warn

DEFAULT_PORT = 8470

Server = Annotated[str, typer.Option(envvar="HALFWEAVE_SERVER", help="The server's address.")]
DataFolder = Annotated[Path | None, typer.Option("--data", metavar="DIR", help="The server's data folder.")]
_LOCAL = f"http://127.0.0.1:{DEFAULT_PORT}"


def load_module(module: str) -> Any:
    with loading_modules():
        return importlib.import_module(f"halfweave.{module}")


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, envvar="HALFWEAVE_PORT", help="0 takes any free one.")
    ] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(envvar="HALFWEAVE_HOST", help="The address to listen on.")] = "127.0.0.1",
    data: DataFolder = None,
    no_worker: Annotated[bool, typer.Option("--no-worker", help="Start no local worker.")] = False,
    example: Annotated[
        str | None, typer.Option(help="Start this example campaign, if there is no campaign yet.")
    ] = None,
    device: DeviceWish = None,
    allow_unconfined: Annotated[
        bool, typer.Option("--allow-unconfined", help="Serve beyond loopback even where kernels cannot be confined.")
    ] = False,
) -> None:
    """Start the dashboard, the API and a local worker. The data folder is made and migrated as needed."""
    load_module("app.server").serve(
        host=host,
        port=port,
        data=data,
        with_worker=not no_worker,
        example=example,
        device=device,
        allow_unconfined=allow_unconfined,
    )


def worker(
    server: Server = _LOCAL,
    token: Annotated[
        str | None,
        typer.Option(envvar="HALFWEAVE_WORKER_TOKEN", help="From `halfweave admin add-worker`, or the Devices page."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(envvar="HALFWEAVE_WORKER_NAME", help="Unlike any other's. The default is HOST-PID.")
    ] = None,
    device: DeviceWish = None,
    language: Annotated[
        str | None,
        typer.Option(envvar="HALFWEAVE_LANGUAGE", help="opencl or cuda. By default that of --device, or else opencl."),
    ] = None,
) -> None:
    """Join a server, and measure its campaigns in one language on this machine's device."""
    if language is not None and language not in LANGUAGE_NAMES:
        raise InputError(f"unknown language '{language}'; {suggest(language, LANGUAGE_NAMES)}", "--language")
    if not token:
        raise InputError("give it, or set HALFWEAVE_WORKER_TOKEN; `halfweave admin add-worker` makes one", "--token")
    load_module("workers.main").work(server=server, token=token, device=device, language=language, name=name)


def submit(
    campaign: CampaignFile,
    server: Server = _LOCAL,
    token: Annotated[
        str | None,
        typer.Option(envvar=["HALFWEAVE_TOKEN", "HALFWEAVE_ADMIN_TOKEN"], help="From your account page."),
    ] = None,
    team: Annotated[str | None, typer.Option(envvar="HALFWEAVE_TEAM", help="The default is your first.")] = None,
    device: Annotated[str | None, typer.Option(help="A part of the name of a worker's device.")] = None,
    also: Annotated[
        list[Path] | None,
        typer.Option("--file", help="Send this too: a header that only some devices include."),
    ] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the end, and print the results.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a campaign, with the files that it names, to a server. An archive's results are stored as they are."""
    from halfweave.api.connection import Connection  # httpx is slow to load

    def show(state: dict[str, Any]) -> None:
        bar.show(state["message"] or f"{state['progress']['measured']} measured", state["progress"]["fraction"])

    if not token:
        raise InputError("give it, or set HALFWEAVE_TOKEN; your account page makes one", "--token")
    with Connection(server, token) as connection, temporary_folder() as folder:
        file = campaign_file_of(campaign, folder)
        if file is None:
            state = connection.send_results(campaign, team)
        else:
            target = Target.at(file, is_campaign=True)
            with Runner() as runner:
                paths = [*map(target.folder.path, runner.parse(target).files), *(also or ())]
            name, files = named_together(file, paths)
            state = connection.send_campaign(name, files, team, device)
        note(f"Submitted: {connection.page_of(state['id'])}")
        if not wait:
            warn(state["warnings"])
            if as_json:
                print_json(state)
            else:
                say(state["id"])
            return
        with progress_bar("queued") as bar:
            state = connection.await_end(state["id"], show)
        results = connection.request("GET", f"/campaigns/{state['id']}/results").json()
    warn(results["warnings"])
    if as_json:
        print_json(results)
    else:
        say(state["verdict"])
