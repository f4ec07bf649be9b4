"""A server's local worker. It takes the server's address, a name, a device and a language, and ends with its input."""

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
    server, name, device, language = sys.argv[1:]
    token = os.environ["HALFWEAVE_WORKER_TOKEN"]
    try:
        work(server=server, token=token, device=device or None, language=language or None, name=name)
    except HalfweaveError as error:
        print(f"The local worker cannot work: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
