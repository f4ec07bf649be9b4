"""The child process: it carries out its parent's commands, one at a time.

Its first argument is the file descriptor for replies. A flag may tell it what to load before the first command.
"""

import importlib
import os
import queue
import resource
import sys
import threading
from collections.abc import Sequence

from halfweave.backends.errors import ContextCorrupted
from halfweave.backends.registry import USUAL_LANGUAGE, list_devices
from halfweave.core.disk import naming_full_disk
from halfweave.core.errors import HalfweaveError, InputError, MachineError
from halfweave.core.frozen import Frozen
from halfweave.core.garbage import loading_modules
from halfweave.runner.messages import Corrupted, Failed

from .channel import Channel
from .commands import Commands
from .deep_thread import start_deep_thread


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    descriptor, *flags = sys.argv[1:]
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    channel = Channel(os.fdopen(int(descriptor), "w"), lines.get)
    start_deep_thread(lambda: _serve(channel, flags))
    for line in sys.stdin:
        lines.put(line)
    # The parent is gone. A kernel that never ends must not outlive it.
    os._exit(0)


def _serve(channel: Channel, flags: Sequence[str]) -> None:
    try:
        with loading_modules():
            _warm_up(flags)
        commands = Commands(channel)
        while True:
            channel.send(_reply(commands, channel))
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)


def _warm_up(flags: Sequence[str]) -> None:
    if "--load-parser" in flags:
        importlib.import_module(".sources", __package__)
    if "--load-drivers" in flags:
        list_devices(USUAL_LANGUAGE)
        # The driver's first build comes next, and leaves a core free.
        threading.Thread(target=importlib.import_module, args=(".session", __package__), daemon=True).start()


def _reply(commands: Commands, channel: Channel) -> Frozen:
    """Wait for the next command, and give its answer or its failure."""
    try:
        with naming_full_disk():
            return commands.carry_out(channel.receive())
    except HalfweaveError as error:
        return Failed.of(error)
    except ContextCorrupted as error:
        return Corrupted(cause=str(error))
    except RecursionError:
        return Failed.of(InputError("the source nests too deeply"))
    except MemoryError:
        return Failed.of(MachineError("there is not enough memory for this campaign"))
