"""Remember what the child has been told, and bring a new one to the same state whenever it is lost."""

import math
import time
from typing import TYPE_CHECKING

from halfweave.core.devices import Device
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError, RunError
from halfweave.problem.summary import Summary
from halfweave.runner.environment import powercap_folder, probes_folder
from halfweave.runner.messages import Answer, Command, Parse, StartSession, UseDevice
from halfweave.runner.target import Target

from .connection import Connection
from .errors import ChildLost
from .process import new_child
from .retries import Retries

if TYPE_CHECKING:
    from halfweave.runner.confinement import Confinement


class Supervisor:
    """Keeps a child running, and sets a new one up as the last one was. A `deadline` is a time on its `clock`."""

    def __init__(self, confinement: "Confinement | None") -> None:
        self.child = new_child(confinement)
        self.connection = Connection(self.child)
        self.retries = Retries()
        self.device: Device | None = None
        self.summary: Summary  # of the campaign that sessions are started for
        self._target: Target | None = None
        self._has_session = False
        self._started = time.monotonic()

    def clock(self) -> float:
        """Seconds since it was made, without those spent waiting for the device."""
        return time.monotonic() - self._started - self.connection.seconds_waited

    @property
    def file(self) -> str | None:
        """The place for failures that have no other."""
        return self._target.file if self._target else None

    def ask(self, command: Command[Answer], failure: type[HalfweaveError], seconds: float = math.inf) -> Answer:
        """For a command that needs no session. If it loses the child, that is raised as a `failure`."""
        try:
            answer = self.connection.ask(command, seconds)
        except ChildLost as lost:
            if not self.retries.should_retry(lost, type(command)):
                raise failure(str(lost), self.file) from None
            self.revive()
            return self.ask(command, failure, seconds)
        self.retries.has_ended(type(command))
        return answer

    def try_device(self, device: Device, seconds: float = math.inf) -> Device:
        """Have the child open it. If that fails, the description has a `problem`."""
        command = UseDevice(device=device, cache=str(probes_folder()), powercap=str(powercap_folder()))
        try:
            return self.ask(command, MachineError, seconds)
        except DiskFullError:
            raise
        except MachineError as error:
            return device.model_copy(update={"problem": error.cause})

    def parse(self, target: Target, seconds: float = math.inf) -> Summary:
        self._target = target
        return self.ask(Parse(target=target), InputError, seconds)

    def revive(self, deadline: float = math.inf) -> None:
        """Make sure that there is a child with the device open and the target parsed."""
        if self.child.alive:
            return
        self.child.stop()
        self._has_session = False
        if self.device and (cause := self.try_device(self.device, deadline - self.clock()).problem):
            raise MachineError(f"the device stopped working: {cause}")
        if self._target:
            self.parse(self._target, deadline - self.clock())

    def ensure_session(self, deadline: float = math.inf) -> None:
        """Make sure that there is a child with the campaign on its device."""
        self.revive(deadline)
        if not self._has_session:
            self.start_session(deadline)

    def start_session(self, deadline: float = math.inf) -> None:
        seconds = deadline - self.clock()
        self.revive()
        profile = self.device.profile if self.device else None
        command = StartSession(
            scratch=str(self.child.scratch),
            bandwidth=profile.bandwidth() if profile else None,
            reference_crash=self.retries.reference_crashes.get(None),
        )
        try:
            self.connection.ask(command, seconds)
        except ChildLost as lost:
            if not (self.retries.should_retry(lost, StartSession) or self.take_fallback(lost, None)):
                raise RunError(str(lost), self.file) from None
            self.start_session(deadline)
        self.retries.has_ended(StartSession)
        self._has_session = True

    def take_fallback(self, lost: ChildLost, case: int | None) -> bool:
        has_default_reference = self.summary.quality.has_default_reference
        return self.retries.take_fallback(lost, case, has_default_reference=has_default_reference)
