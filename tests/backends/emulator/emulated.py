"""Short ways to run CUDA text on the emulator."""

from functools import cache

import numpy as np

from halfweave.backends.emulator.context import EmulatorContext
from halfweave.backends.emulator.devices import runtimes
from tests.support import open_device, unavailable

HEADERS = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n"
_REGISTERS = {
    1: ("unsigned char", "h"),
    2: ("unsigned short", "h"),
    4: ("unsigned", "r"),
    8: ("unsigned long long", "l"),
}


@cache
def emulator_on(runtime):
    device = getattr(open_device(runtime).context, "device", None)
    if device not in runtimes():
        unavailable(f"the emulator does not run on '{runtime}'")
    return Emulated(EmulatorContext(device))


class Emulated:
    def __init__(self, context):
        self.context = context

    def run(self, source, *arguments, grid=(1,), block=(1,), shared=0, options=(), name="k"):
        """Launch a kernel. The arrays among its arguments get what it leaves in them."""
        kernel = self.context.compile((HEADERS + source).encode(), options, [name]).kernel(name)
        given = [self.context.upload(value) if isinstance(value, np.ndarray) else value for value in arguments]
        kernel.set_arguments([*given, self.context.local_memory(shared)])
        kernel.launch(tuple(blocks * threads for blocks, threads in zip(grid, block, strict=True)), block)
        for value, buffer in zip(arguments, given, strict=True):
            if isinstance(value, np.ndarray):
                self.context.read(buffer, value)

    def execute(self, instructions, result_type, *sources):
        """The results of PTX instructions for each element. Their text has %0 for the result, and %1… for sources."""
        count = len(sources[0])
        results = np.zeros((len(instructions), count), result_type)
        parameters = [f"{_REGISTERS[array.itemsize][0]} *x{n}" for n, array in enumerate((results, *sources))]
        inputs = ", ".join(f'"{_REGISTERS[x.itemsize][1]}"(x{n}[i])' for n, x in enumerate(sources, 1))
        output = f'"={_REGISTERS[results.itemsize][1]}"'
        lines = [f'asm("{text};" : {output}(x0[{n * count} + i]) : {inputs});' for n, text in enumerate(instructions)]
        source = f"__global__ void k({', '.join(parameters)}) {{ int i = blockIdx.x; {' '.join(lines)} }}"
        self.run(source, results, *(np.array(values) for values in sources), grid=(count,))
        return dict(zip(instructions, results, strict=True))
