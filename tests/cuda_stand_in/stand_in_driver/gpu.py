"""The state of the one GPU, and of its primary context."""

import itertools
import os
import threading
from dataclasses import dataclass, fields

from .memory import Memory
from .statuses import Misuse, Status, require
from .streams import Stream

SHARED_BYTES = 227 * 2**10
_handles = itertools.count(0x1000, 0x10)  # none is ever used again, also by a later GPU


@dataclass(frozen=True)
class Settings:
    init_status: int = 0  # that cuInit gives
    driver_version: int = 13000
    capability: int = 90
    total_bytes: int = 2**28
    launch_microseconds: int = 0  # that a launch takes to reach the GPU

    @classmethod
    def from_environment(cls):
        names = {field.name: f"CUDA_STAND_IN_{field.name.upper()}" for field in fields(cls)}
        return cls(**{field: int(os.environ[name]) for field, name in names.items() if name in os.environ})


class _Contexts(threading.local):
    def __init__(self):
        self.stack = [None]  # the current one is last


class Gpu:
    def __init__(self, settings):
        self.settings = settings
        self.is_initialised = False
        self.context = next(_handles)
        self.contexts = _Contexts()
        self.sticky_status = 0
        self.misuses = []
        self.memory = Memory(settings.total_bytes)
        self.host_memory = {}  # that the GPU can reach, by address
        self.objects = {}  # by handle
        self.attributes = {  # by their numbers in cuda.h
            13: 1_980_000,  # the clock, in kHz
            16: 1,  # multiprocessors
            18: 0,  # integrated
            33: 0xCB,  # the PCI bus
            34: 0,  # the PCI device
            38: 2**16,  # the L2 cache
            50: 1,  # the PCI domain
            75: settings.capability // 10,
            76: settings.capability % 10,
            97: SHARED_BYTES,  # for a block that opts in
        }

    def add(self, thing):
        handle = next(_handles)
        self.objects[handle] = thing
        return handle

    def get(self, handle, kind):
        require(isinstance(self.objects.get(handle), kind), Status.INVALID_HANDLE)
        return self.objects[handle]

    def all(self, kind):
        return [thing for thing in self.objects.values() if isinstance(thing, kind)]

    @property
    def streams(self):
        return self.all(Stream)

    def check_idle(self, what):
        """cuda.h does not promise that freeing waits."""
        if any(stream.queue for stream in self.streams):
            raise Misuse(f"it frees {what} while work is queued")
