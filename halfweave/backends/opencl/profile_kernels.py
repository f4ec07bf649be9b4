"""Write the kernels that measure a device's profile, in the spellings that variants use."""

from halfweave.backends.profiling import ACCUMULATORS, EMPTY_KERNEL, Chain, Stream
from halfweave.core.formats import FORMATS
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.opencl.prelude import OpenCLPrelude
from halfweave.languages.opencl.words import vector

from .texts import kernel_text


class ProfileSource:
    """The text of one program, to which kernels are added."""

    def __init__(self, capabilities: Capabilities, *, half_type: bool) -> None:
        self._prelude = OpenCLPrelude(capabilities, "", half_type=half_type)
        if capabilities.double:
            self._prelude.enable_double()
        self.kernels = {EMPTY_KERNEL: f"__kernel void {EMPTY_KERNEL}() {{}}"}

    def text(self) -> bytes:
        return (self._prelude.text() + "\n".join(self.kernels.values())).encode()

    def add_stream(self, stream: Stream) -> None:
        stored, lanes = stream
        computed = FORMATS[stored].computes_in
        x = self._converted("x[i]", stored, computed, lanes)
        y = self._converted("y[i]", stored, computed, lanes)
        self.kernels[stream.name] = kernel_text(
            "stream.cl",
            hint=_vector_hint(lanes),
            name=stream.name,
            result=self._converted(f"0.5f * {y} + {x}", computed, stored, lanes),
            stored=self._prelude.type(stored, lanes),
        )

    def add_chain(self, chain: Chain) -> None:
        computed, lanes, through = chain.format, chain.width, chain.through or chain.format
        type_ = vector(computed, lanes)
        names = [f"v{number}" for number in range(ACCUMULATORS)]
        starts, steps = [], []
        for number, name in enumerate(names):
            # Each lane of each accumulator starts from memory, or the compiler would see that they are equal.
            starts.append(f"{name} = ((__global const {type_} *)given)[{number + 2} + (get_global_id(0) & 1)]")
            narrowed = self._converted(f"{name} * a + b", computed, through, lanes)
            steps.append(f"{name} = {self._converted(narrowed, through, computed, lanes)};")
        self.kernels[chain.name] = kernel_text(
            "chain.cl",
            hint=_vector_hint(lanes),
            name=chain.name,
            scalar=self._prelude.type(computed),
            type=type_,
            starts=", ".join(starts),
            steps=" ".join(steps * chain.steps_in_round),
            total=" + ".join(names),
        )

    def _converted(self, value: str, source: str, target: str, lanes: int) -> str:
        if source == target:
            return value
        loaded = FORMATS[source].computes_in
        if loaded not in (source, target):
            return self._converted(self._converted(value, source, loaded, lanes), loaded, target, lanes)
        if not (FORMATS[source].is_storage_only or FORMATS[target].is_storage_only):
            return f"convert_{vector(target, lanes)}({value})"
        function = None
        if lanes > 1:
            function = self._prelude.lanes.wide_conversion(self._prelude.conversion(source, target, 1), lanes)
        return f"{function or self._prelude.conversion(source, target, lanes)}({value})"


def _vector_hint(lanes: int) -> str:
    return f"__attribute__((vec_type_hint(float{lanes})))" if lanes > 1 else ""
