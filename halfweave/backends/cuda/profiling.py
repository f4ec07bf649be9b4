"""Measure a GPU's profile with the kernels of profile.cu."""

from collections.abc import Callable, Sequence

from halfweave.backends.context import Context, Kernel
from halfweave.backends.profiling import ACCUMULATORS, EMPTY_KERNEL, Chain, DeviceProfiler, Stream, Traits
from halfweave.core.formats import HALF
from halfweave.languages.capabilities import Capabilities

from .devices import Gpu
from .texts import kernel_text

_TYPES = {"double": "double", "float": "float", "half": "__half", "bfloat16": "__nv_bfloat16"}
_BLOCK = 256
_THREADS_FOR_MULTIPROCESSOR = 4096


class CudaProfiler(DeviceProfiler):
    formats = tuple(_TYPES)
    widths = (1, 2, 4)

    def __init__(
        self,
        context: Context,
        gpu: Gpu,
        capabilities: Capabilities,
        still_working: Callable[[], None],
        *,
        complete: bool,
    ) -> None:
        traits = Traits(
            native_width=1,
            usual_width=4,
            chain_items=_THREADS_FOR_MULTIPROCESSOR * gpu.multiprocessors,
            chain_group=_BLOCK,
            stream_group=_BLOCK,
            cache_bytes=gpu.cache_bytes,
        )
        super().__init__(context, traits, capabilities, still_working, complete=complete)

    def build(self, streams: Sequence[Stream], chains: Sequence[Chain]) -> dict[str, Kernel]:
        instances = {stream.name: f"stream<{_TYPES[stream.format]}, {stream.width}>" for stream in streams}
        instances |= {chain.name: _instance_of(chain) for chain in chains}
        instances[EMPTY_KERNEL] = EMPTY_KERNEL
        self.still_working()
        options = [f"-DACCUMULATORS={ACCUMULATORS}"]
        program = self.context.compile(kernel_text("profile.cu"), options, list(instances.values()))
        return {name: program.kernel(instance) for name, instance in instances.items()}


def _instance_of(chain: Chain) -> str:
    if chain.format == HALF and chain.width > 1:  # half has its full rate only in pairs
        return f"chain<__half2, {chain.width // 2}, __half2, {chain.steps_in_round}>"
    through = _TYPES[chain.through or chain.format]
    return f"chain<{_TYPES[chain.format]}, {chain.width}, {through}, {chain.steps_in_round}>"
