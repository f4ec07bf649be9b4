"""Hand each of the parent's commands to the part of the child that carries it out."""

from pathlib import Path
from typing import TYPE_CHECKING

from halfweave.backends.registry import find_device, list_devices
from halfweave.core.frozen import Frozen
from halfweave.core.garbage import collector_paused
from halfweave.runner import messages

from .channel import Channel

if TYPE_CHECKING:
    from .device import OpenDevice
    from .session import Session
    from .sources import ParsedTarget


class Commands:
    """Modules load when a command needs them, so parsing alone never loads a driver, nor listing devices Clang."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._device: OpenDevice | None = None
        self._parsed: ParsedTarget
        self._session: Session

    def carry_out(self, command: Frozen) -> Frozen:
        """Give the command's answer."""
        match command:
            case messages.ListDevices():
                listed = list_devices(command.language)
                return messages.DeviceList(devices=tuple(device.description for device in listed))
            case messages.UseDevice():
                self._device = self._open_device(command)
                return self._device.description
            case messages.RunTrialKernel():
                assert self._device is not None
                self._device.run_trial_kernel()
            case messages.ProfileDevice():
                assert self._device is not None
                return self._device.profile(complete=command.complete, fresh=command.fresh)

            case messages.Parse():
                self._parsed = self._parse(command)
                return self._parsed.summary
            case messages.CheckAspect():
                self._check_aspect(command)
            case messages.DraftCampaign():
                return self._parsed.draft(command)
            case messages.ListSignatures():
                return self._parsed.signatures()
            case messages.Weave():
                return self._parsed.weave(command, self._device)
            case messages.MakeExport():
                assert self._device is not None
                return self._parsed.export(command.variant, self._device)
            case messages.SaveInputs():
                self._parsed.save_inputs(command)
            case messages.Replay():
                return self._replay(command)

            case messages.StartSession():
                self._session = self._start_session(command)
            case messages.StudyOriginal():
                return self._session.study_original()
            case messages.CountOperations():
                self._session.profilers.count_operations(command.seconds)
            case messages.ProfileDivergence():
                return self._session.profilers.divergence(command.seconds)
            case messages.ProfileRanges():
                return self._session.profilers.ranges(on_part=command.on_part)
            case messages.FitRanges():
                return self._session.fit_ranges(command.case, command.reference_crash)
            case messages.MeasureVariants():
                self._session.measurer.measure(command.request, command.seconds, command.save)
            case messages.CompareVariants():
                self._session.measurer.compare(command.request, command.seconds)
            case messages.CheckVariants():
                self._session.checker.check(command.request, command.reference_crash)
            case messages.CheckBounds():
                self._session.checker.check_bounds(command.request)
            case _:
                raise TypeError(f"{type(command).__name__} is not a command")
        return messages.Done()

    def _open_device(self, command: messages.UseDevice) -> "OpenDevice":
        with collector_paused():
            from .device import OpenDevice

        listed, spellings = find_device(command.device), command.device.spellings
        return OpenDevice(listed, Path(command.cache), Path(command.powercap), self._channel, spellings)

    def _parse(self, command: messages.Parse) -> "ParsedTarget":
        with collector_paused():
            from .sources import ParsedTarget

        return ParsedTarget(command.target, self._device, self._channel)

    def _check_aspect(self, command: messages.CheckAspect) -> None:
        from halfweave.problem.aspects.syntax import parse_aspects

        parse_aspects(command.text, command.file)

    def _replay(self, command: messages.Replay) -> messages.Replayed:
        from .replay import replay

        assert self._device is not None
        return replay(self._parsed.problem, self._device, self._channel, command)

    def _start_session(self, command: messages.StartSession) -> "Session":
        with collector_paused():
            from .session import Session

        assert self._device is not None
        return Session(self._parsed.problem, self._device, self._channel, command)
