"""Run the application, its sweeper and its local workers."""

import gc
import ipaddress
import logging
import os
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from sqlalchemy import select

from halfweave.backends.registry import USUAL_LANGUAGE
from halfweave.core.errors import InputError, MachineError
from halfweave.runner.handle import Runner

from .auth.callers import administrator
from .campaigns.examples import IN_FLOAT, example_named, submit_example
from .jobs.leases import forget_local_job
from .main import create_app
from .models.campaigns import Campaign
from .operations.sweeper import sweeping
from .processes.local_worker import local_workers
from .settings import Settings
from .storage.installation import Installation, locking_data_folder
from .web.context import Context

_SHORTEST_TOKEN = 16

logger = logging.getLogger(__name__)


def serve(
    *,
    host: str,
    port: int,
    data: Path | None,
    with_worker: bool,
    example: str | None,
    device: str | None,
    allow_unconfined: bool,
) -> None:
    settings = Settings.load(data=data, allow_unconfined=allow_unconfined)
    settings.start_logging()
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        bound, port = listener.getsockname()[:2]
        is_exposed = settings.public_url is not None or not ipaddress.ip_address(bound).is_loopback
        address = f"http://{_host_in_links(host)}:{port}"
        _check_tokens(settings, is_exposed=is_exposed)
        stack.enter_context(locking_data_folder(settings, settings.public_address or address))
        installation = Installation.open(settings)
        installation.record_database()
        installation.blobs.clear_staging()
        with installation.database.using_reserve():
            context = _context(installation, is_exposed=is_exposed)
            stack.callback(context.parsers.close)
            context.parsers.start_spare()
        link_query = _start_example(context, example, device, with_worker=with_worker) if example else {}
        link_query["token"] = context.tokens.sign_in  # last, where it is easy to copy for the command line
        listener.listen(2048)
        forget_local_job(context)
        local = None
        if with_worker:
            local = stack.enter_context(local_workers(installation, context.tokens.local_worker, address, device))
        stack.enter_context(sweeping(context, local))
        config = uvicorn.Config(
            create_app(context),
            http="h11",  # httptools puts no limit on headers
            log_config=None,
            access_log=False,  # links hold their secrets in the address
            server_header=False,
            forwarded_allow_ips=settings.proxies,
            timeout_keep_alive=75,  # longer than clients and proxies keep theirs, so no request meets a closing one
            timeout_graceful_shutdown=3,
        )
        print(f"Halfweave keeps its data in {settings.data.absolute()}")
        # A shared server's output ends up in logs, which are no place for the administrator's key.
        if is_exposed and not sys.stdout.isatty():
            print(f"`halfweave admin add-user NAME` makes an account.\nSign in: {address}/sign-in", flush=True)
        else:
            print(f"Sign in: {address}/sign-in?{urlencode(link_query, safe='/')}", flush=True)
        # Looking for garbage, through all the modules or in the middle of each report, would hold up requests.
        gc.freeze()
        gc.set_threshold(50_000)
        uvicorn.Server(config).run([listener])


def _host_in_links(host: str) -> str:
    if host == "0.0.0.0":
        return "127.0.0.1"
    if host == "::":
        return "[::1]"
    return f"[{host}]" if ":" in host else host


def _bind(host: str, port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    # Connections inherit it. Without it, each small answer waits some 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise MachineError(f"cannot listen there: {cause}; --port picks another port", f"{host}:{port}") from None
    return listener


def _check_tokens(settings: Settings, *, is_exposed: bool) -> None:
    seen: dict[str, str] = {}
    for name in ("admin_token", "worker_token", "metrics_token"):
        if token := (getattr(settings, name) or "").strip():
            place = f"HALFWEAVE_{name}".upper()
            if is_exposed and len(token) < _SHORTEST_TOKEN:
                raise InputError(f"beyond loopback, a token has at least {_SHORTEST_TOKEN} characters", place)
            if seen.setdefault(token, place) != place:
                raise InputError(f"it is the same as {seen[token]}; each needs a token of its own", place)


def _context(installation: Installation, *, is_exposed: bool) -> Context:
    settings = installation.settings
    private = [settings.data]
    if settings.sqlite_file:
        private.append(Path(settings.sqlite_file))
    confinement = settings.confinement(settings.max_parse_seconds, with_device=False).tried(private)
    context = Context(installation, confinement, is_exposed=is_exposed)
    if confinement.problem:
        cause = f"kernels cannot be confined here: {confinement.problem}"
        if context.needs_confinement:
            raise MachineError(f"{cause}. To serve beyond loopback all the same, give --allow-unconfined")
        logger.warning("%s. Whoever may submit a kernel can do all that this server's user can.", cause)
    return context


def _start_example(context: Context, name: str, wish: str | None, *, with_worker: bool) -> dict[str, str]:
    """Starts it if there are no campaigns yet, and gives the query that leads the sign-in link to it."""
    with context.database.read() as session:
        is_empty = session.scalar(select(Campaign.id).limit(1)) is None
        caller = administrator(session)
    if not (is_empty and caller and caller.roles):
        return {}
    example = example_named(name)
    # Every device for CUDA has double.
    if with_worker and example.language == USUAL_LANGUAGE and example.needs_double and _lacks_double(wish):
        logger.warning("The device has no double, so the example '%s' starts in place of '%s'.", IN_FLOAT, name)
        name = IN_FLOAT
    return {"then": f"/campaigns/{submit_example(context, caller, name).id}"}


def _lacks_double(wish: str | None) -> bool:
    """Whether the local worker's device does. That worker tells of any other trouble."""
    with suppress(MachineError), Runner() as runner:
        fitting = [device for device in runner.listed_devices() if wish is None or device.answers_to(wish)]
        return bool(fitting) and fitting[0].double is False
    return False
