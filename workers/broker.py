"""Find the broker, and set Celery up for it."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.transport import get_transport_cls

from halfweave.core.errors import MachineError
from halfweave.service.protocol import Welcome


def embedded_broker(welcome: Welcome) -> str:
    embedded = welcome.broker_url
    if embedded is None:
        raise MachineError("the server has a broker of its own; set this to its address", "HALFWEAVE_BROKER_URL")
    if not os.access(Path(unquote(embedded.partition(":///")[2])).parent, os.W_OK):
        cause = "the server's embedded broker is out of reach from here; give both a Redis address in this variable"
        raise MachineError(cause, "HALFWEAVE_BROKER_URL")
    return embedded


def celery_on(broker: str, queue: str) -> Celery:
    celery = Celery("halfweave")
    celery.conf.update(
        # Not as `broker`, which gives way to a CELERY_BROKER_URL that is meant for another program.
        broker_read_url=broker,
        broker_write_url=broker,
        accept_content=["json"],
        task_ignore_result=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,  # a job needs no broker
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if broker.startswith("redis"):
        # A lost ring needs no second delivery, and this way a worker needs no key but its queue.
        celery.conf.broker_transport_options = {"ack_emulation": False}
    else:
        # Not among the transport's options, which the embedded one hands on to SQLAlchemy.
        embedded: Any = get_transport_cls("sqla")
        embedded.polling_interval = 0.25
    # Celery would replace the handlers, and turn what is printed into warnings.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # It warns of running as root because of pickle, which is not accepted here.
    warnings.filterwarnings("ignore", category=SecurityWarning)

    def declare() -> None:
        with celery.connection_for_read() as connection:
            celery.amqp.queues[queue](connection.ensure_connection(max_retries=2).default_channel).declare()

    try:
        # The embedded broker fails if the app makes the same queue in that moment. It is there by the second try.
        with suppress(Exception):
            declare()
            return celery
        declare()
    except Exception as error:  # each transport has failures of its own
        raise MachineError(f"the broker cannot be used: {error}", "HALFWEAVE_BROKER_URL") from None
    return celery
