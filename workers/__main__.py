"""A server's local worker. It takes the server's address and a device, and ends when its input closes."""

import os
import sys
import threading

from halfweave.core.errors import HalfweaveError

from .main import work


def _end_with_the_server() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        work(server=sys.argv[1], token=os.environ["HALFWEAVE_WORKER_TOKEN"], device=sys.argv[2] or None, name="local")
    except HalfweaveError as error:
        print(f"The local worker cannot work: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
