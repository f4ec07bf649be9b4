"""The steps that measuring and checking a variant share, each of which tells the parent if the variant fails."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from halfweave.backends.errors import BuildFailed, ContextCorrupted
from halfweave.core.errors import InputError, MachineError
from halfweave.core.variants import Variant
from halfweave.problem.host.packing import pack
from halfweave.problem.problem import Problem
from halfweave.results.measurement import Evaluation
from halfweave.runner.messages import EvaluationNote, WovenNote
from halfweave.transforms.woven_variant import WovenVariant

from .bounds.findings import BoundsFindings, BoundsVerdict
from .channel import Channel
from .device import OpenDevice
from .execution.errors import BufferTooLarge, DoesNotFit, PassFailed, UncorrectableFault
from .execution.executable import Executable
from .execution.workload import Workload


class VariantSteps:
    """Weaves, builds and checks variants, and reports a failure in any of these steps as the variant's result."""

    def __init__(self, problem: Problem, device: OpenDevice, channel: Channel) -> None:
        self._problem = problem
        self._device = device
        self.channel = channel
        self.saw_out_of_bounds = False  # outside its arrays

    def weave(
        self, workload: Workload, variants: Sequence[Variant], seconds: float = math.inf, *, send_exports: bool = False
    ) -> dict[str, WovenVariant]:
        """Weave them in order for about `seconds`, and one at least. They come back by their ids."""
        woven: dict[str, WovenVariant] = {}
        deadline = time.monotonic() + seconds
        for variant in variants:
            if woven and time.monotonic() > deadline:
                break
            key = variant.key
            self.channel.blaming(key).building("weaving the variant")
            try:
                woven[key] = workload.weave(variant)
            except InputError as error:  # in the campaign under this variant's constants
                self.report(variant, Evaluation(status="build_failed", message=str(error)))
                continue
            if send_exports:
                # The parent keeps it, in case the variant takes this process with it.
                export = pack(self._problem, variant, woven[key], self._device.capabilities)
                self.channel.send(WovenNote(key=key, emulated=woven[key].emulated, export=export))
        return woven

    def executable(
        self, workload: Workload, variant: Variant, woven: WovenVariant | None = None, *, blamed: Variant | None = None
    ) -> Executable:
        """If it ends the process, that is the fault of the variant, or of the one that is `blamed` for it."""
        return workload.executable(variant, "the variant", self.channel.blaming((blamed or variant).key), woven)

    def check_bounds(self, bounds: BoundsFindings, variant: Variant) -> BoundsVerdict:
        """A stray access is reported as the variant's result, and the variant must then not be run."""
        verdict = bounds.verdict_on(variant, self.channel.blaming(variant.key))
        if verdict.stray:
            self.saw_out_of_bounds = True
            message = f"it {verdict.stray.sentence}"
            self.report(variant, Evaluation(status="out_of_bounds", message=message, bounds_checked=True))
        return verdict

    def report(self, variant: Variant, evaluation: Evaluation) -> None:
        self.channel.send(EvaluationNote(key=variant.key, evaluation=evaluation))

    @contextmanager
    def trying(self, variant: Variant) -> Iterator[None]:
        """A failure that leaves this process as it was is the variant's result."""
        with ending_process_on_failure():
            try:
                yield
            except BuildFailed as error:
                self.report(variant, Evaluation(status="build_failed", message=str(error)))
            except UncorrectableFault as error:
                self.report(variant, Evaluation(status="crashed", message=str(error)))
            except (DoesNotFit, BufferTooLarge) as error:
                self.report(variant, Evaluation(status="does_not_fit", message=str(error)))
            except PassFailed as error:
                if not error.refused:
                    raise
                self.report(variant, Evaluation(status="crashed", message=str(error)))


@contextmanager
def ending_process_on_failure() -> Iterator[None]:
    """The parent then replaces this process, and blames the variant that it last heard of."""
    try:
        yield
    except (PassFailed, MachineError) as error:
        raise ContextCorrupted(str(error)) from None
    except InputError as error:
        raise ContextCorrupted(f"the host's steps failed on this variant's results: {error}") from None
