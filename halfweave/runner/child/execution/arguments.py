"""Turn the arguments of a campaign's launches into what a back end passes to a kernel."""

from collections.abc import Callable, Collection, Hashable, Mapping

from halfweave.backends.context import Argument, Context
from halfweave.campaign.images import Sampler
from halfweave.campaign.walk import Element
from halfweave.core.formats import FORMATS, round_to
from halfweave.core.layouts import Parameter

from .errors import DoesNotFit


class ArgumentPacker:
    """Turns a launch's arguments into the driver's, each value once, however many launches have it."""

    def __init__(
        self, context: Context, buffers: Mapping[str, Argument], nulls: Collection[str], sizes: Callable[[str], int]
    ) -> None:
        """`sizes` gives the bytes of a buffer's data."""
        self._sizes = sizes
        self._context = context
        self._buffers = buffers
        self._nulls = nulls
        self._packed: dict[Hashable, Argument] = {}

    def pack(self, argument: str | int | Sampler | Element, parameter: Parameter) -> Argument:
        """A string names a buffer, and an int counts elements of local memory."""
        if isinstance(argument, str):
            if parameter.symbol:
                buffer, size = self._buffers[argument], self._sizes(argument)
                return self._context.symbol(parameter.symbol, buffer, size, is_written=not parameter.const)
            return None if argument in self._nulls else self._buffers[argument]
        key = (argument, parameter.declaration)
        if key not in self._packed:
            self._packed[key] = self._pack_anew(argument, parameter)
        return self._packed[key]

    def forget(self) -> None:
        self._packed.clear()

    def _pack_anew(self, argument: int | Sampler | Element, parameter: Parameter) -> Argument:
        if isinstance(argument, int):
            return self._local_memory(argument * parameter.layout.size, parameter)
        if isinstance(argument, Sampler):
            return self._context.sampler(argument)
        data = argument.data
        if parameter.narrowed_to in FORMATS:
            # A double that passes through float on its way to half would be rounded twice.
            data = {path: round_to(values, parameter.narrowed_to) for path, values in data.items()}
        return parameter.layout.pack(data, 1).tobytes()

    def _local_memory(self, size: int, parameter: Parameter) -> Argument:
        limit, memory = self._context.limits.local_bytes, self._context.local_memory_name
        if size > limit:
            cause = f"'{parameter.name}' needs {size:,} bytes of {memory}, and the device has {limit:,}"
            raise DoesNotFit(cause)
        return self._context.local_memory(size)
