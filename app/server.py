"""Run the application, its sweeper and its local worker."""

import fcntl
import logging
import os
import socket
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import uvicorn
from alembic.util import CommandError
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from halfweave.errors import InputError, MachineError

from .campaigns.intake import take_example
from .campaigns.service import newest_first
from .context import Context
from .jobs.sweeper import sweeping
from .local_worker import local_worker
from .main import create_app
from .settings import Settings


def serve(
    *, host: str, port: int, data: Path | None, with_worker: bool, example: str | None, device: str | None
) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s: %(message)s")
    settings = _settings(data)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        context = _open(settings, stack)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        address = f"http://{shown}:{listener.getsockname()[1]}"
        link = {"token": context.tokens.administrator}
        with context.database.begin() as session:
            is_empty = not newest_first(session, 1, 0)
        if example and is_empty:
            link["then"] = f"/campaigns/{take_example(context, example).id}"
        stack.enter_context(sweeping(context))
        if with_worker:
            stack.enter_context(local_worker(context, address, device))
        # No access log: the sign-in link holds the token.
        config = uvicorn.Config(create_app(context), log_config=None, access_log=False, timeout_graceful_shutdown=3)
        print(f"Halfweave keeps its data in {settings.data.absolute()}")
        print(f"Sign in: {address}/sign-in?{urlencode(link, safe='/')}", flush=True)
        uvicorn.Server(config).run([listener])


def _settings(data: Path | None) -> Settings:
    try:
        return Settings(data=data) if data else Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(first["msg"], f"HALFWEAVE_{first['loc'][0]}".upper()) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise MachineError(f"cannot listen there: {cause}; --port picks another port", f"{host}:{port}") from None
    # Connections inherit it. Without it, each small answer waits some 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open(settings: Settings, stack: ExitStack) -> Context:
    place = str(settings.data)
    try:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context((settings.data / "server.lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        return Context.open(settings)
    except BlockingIOError:
        raise MachineError("another server is using this data folder", place) from None
    except OSError as error:
        raise InputError(f"it cannot be the data folder: {error.strerror}", place) from None
    except CommandError as error:
        raise InputError(f"the database is from a later version of Halfweave: {error}", place) from None
    except (SQLAlchemyError, ImportError) as error:
        place = "HALFWEAVE_DATABASE_URL" if settings.database_url else place
        raise MachineError(f"the database cannot be opened: {str(error).splitlines()[0]}", place) from None
