"""A stream that does its work as late as it may, and keeps the times that a GPU would have had."""

import time
from collections import deque
from dataclasses import dataclass, field


@dataclass
class Work:
    run: object  # a function, which gives the seconds that the GPU took, or None
    ready_at: float = field(default_factory=time.perf_counter)


@dataclass
class Event:
    stream: object = None  # that it was last recorded in
    work: Work | None = None
    stamp: float | None = None


class Stream:
    def __init__(self):
        self.queue = deque()
        self.clock = 0.0  # when the last piece of work ended
        self.stalls = 0  # how often the host has waited for it while it was held
        self._holds = []  # each a kernel's work, and whether the host has released it

    def add(self, run):
        self.queue.append(Work(run))
        return self.queue[-1]

    def add_hold(self, run, is_released):
        self._holds.append((self.add(run), is_released))

    def look_at_holds(self):
        """A kernel that polls the host's memory has run at least until the last call that found it unreleased."""
        self._holds = [(work, is_released) for work, is_released in self._holds if not is_released()]
        for work, _ in self._holds:
            work.ready_at = time.perf_counter()

    def record(self, event):
        def stamp():
            if event.work is work:
                event.stamp = self.clock

        work = self.add(stamp)
        event.stream, event.work, event.stamp = self, work, None

    def run(self, until=None):
        self.look_at_holds()
        self.stalls += bool(self._holds)
        self._holds = []
        while self.queue and not (until and until.stamp is not None):
            work = self.queue.popleft()
            self.clock = max(self.clock, work.ready_at)
            self.clock += work.run() or 0
