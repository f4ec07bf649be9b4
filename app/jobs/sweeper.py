"""Offer work again that is unclaimed, or whose lease ran out."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..context import Context
from .service import offer_work, take_back_all, take_back_expired

_INTERVAL_SECONDS = 1

logger = logging.getLogger(__name__)


@contextmanager
def sweeping(context: Context) -> Iterator[None]:
    stop = threading.Event()

    def sweep() -> None:
        while not stop.wait(_INTERVAL_SECONDS):
            try:
                with context.database.begin() as session:
                    take_back_expired(session)
                offer_work(context, reminder=True)
            except Exception:
                logger.exception("A sweep failed; the next one follows")

    with context.database.begin() as session:
        take_back_all(session)
    thread = threading.Thread(target=sweep, name="sweeper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
