"""Parse a campaign or a source file, and answer the commands that need nothing to run."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from halfweave.campaign.files import save_arrays
from halfweave.core.errors import InputError
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.host.export import Export
from halfweave.problem.host.packing import pack
from halfweave.problem.problem import Problem
from halfweave.problem.source_file import SourceFile, draft, signatures
from halfweave.problem.summarise import summarise
from halfweave.runner.messages import DraftCampaign, DraftText, KernelSignatures, SaveInputs, Weave, WovenTexts
from halfweave.runner.target import Target

from .channel import Channel

if TYPE_CHECKING:
    from .device import OpenDevice


class ParsedTarget:
    def __init__(self, target: Target, device: "OpenDevice | None", channel: Channel) -> None:
        self._channel = channel
        self._parsed: Problem | SourceFile
        channel.working(f"parsing {target.file}")
        macros = device.macros if device else None
        try:
            if target.is_campaign:
                items = device.items_to_fill if device else 0
                unusable = device.capabilities.unusable_formats if device else {}
                self._parsed = Problem.read(target.folder, target.file, target.options, macros, items, unusable)
                self.summary = summarise(self._parsed, _identity_of(device) if device else None)
            else:
                self._parsed = SourceFile(
                    target.folder, target.file, target.options, macros, target.launched, target.symbols
                )
                self.summary = self._parsed.summary()
        except RecursionError:
            raise InputError("it nests too deeply", target.file) from None

    @property
    def problem(self) -> Problem:
        assert isinstance(self._parsed, Problem)
        return self._parsed

    def draft(self, command: DraftCampaign) -> DraftText:
        return DraftText(text=draft(self._parsed.kernels, command.name, command.source, list(command.options)))

    def signatures(self) -> KernelSignatures:
        """By the names that a campaign gives the kernels, or with none, that the source's own host code does."""
        sources, by_kernel = self._parsed.sources, signatures(self._parsed.kernels)
        if sources.kernel_names:
            return KernelSignatures(kernels={name: by_kernel[kernel] for name, kernel in sources.kernel_names.items()})
        names = {kernel: name for program in sources.programs for kernel, name in program.entry_points.items()}
        return KernelSignatures(kernels={names.get(kernel, kernel): found for kernel, found in by_kernel.items()})

    def weave(self, command: Weave, device: "OpenDevice | None") -> WovenTexts:
        woven = self._parsed.weave(command.variant, device.capabilities if device else Capabilities())
        texts = woven.standalone if command.standalone else woven.drop_in | woven.added
        return WovenTexts(files={name: text.decode("latin-1") for name, text in texts.items()})

    def export(self, variant: Variant, device: "OpenDevice") -> Export:
        return pack(self.problem, variant, self.problem.weave(variant, device.capabilities), device.capabilities)

    def save_inputs(self, command: SaveInputs) -> None:
        problem = self.problem
        if command.case is not None:
            _, problem = problem.cases[command.case]
        self._channel.working("making the inputs")
        save_arrays(command.path, {name: problem.plan.start_of(name) for name in problem.plan.inputs})


def _identity_of(device: "OpenDevice") -> list[object]:
    """What a campaign's fingerprint takes from its device."""
    return [device.description.model, asdict(device.capabilities), device.operating_point().power_limit_watts]
