"""The interface of an open device: compile, allocate, copy, fill, launch, and read the clock.

Work runs in the order in which it is asked for. Reads and writes wait for the device, and nothing else does unless it
says so. Any method may raise one of the `errors`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from halfweave.campaign.images import ImageFormat, Sampler
from halfweave.core.arrays import Array
from halfweave.core.device_profile import Profile
from halfweave.languages.capabilities import Capabilities
from halfweave.transforms.builds.together import Part, name_in_copy, together

Size = tuple[int, ...]  # in work-items, along each axis

# These are the driver's own objects, with no wrapper, since a pass may have 20,000 launches of 2 µs each.
Image = Any
Event = Any
# A buffer, an image, a sampler, local memory, a symbol, a NumPy scalar, a value's bytes, or None for a null pointer.
Argument = Any
# Takes PTX with line numbers, and what each symbol is called in it. It gives the PTX to load.
PtxEdit = Callable[[str, Mapping[str, str]], str]


class Buffer(Protocol):
    """Device memory, which is freed with its last reference."""

    @property
    def size(self) -> int:
        """In bytes."""


class Limits(NamedTuple):
    total_bytes: int  # of the device's memory
    buffer_bytes: int  # of one buffer
    local_bytes: int  # of one work-group


class Hardware(NamedTuple):
    """What it takes to find a device's meter and clocks, and to keep it busy."""

    vendor: str
    pci_address: str | None  # as Linux writes it
    nominal_mhz: float | None
    is_integrated: bool  # a GPU that shares the processor's memory and power
    items_to_fill: int  # the fewest work-items that keep a GPU busy; 0 for a processor


class Kernel(ABC):
    program: "Program"  # that it was compiled in

    @abstractmethod
    def set_arguments(self, arguments: Iterable[Argument], first: int = 0) -> None:
        """Set them from the position `first` on. They hold for all later launches, while the caller keeps them."""

    @abstractmethod
    def launch(self, global_size: Size, local_size: Size | None = None, offset: Size | None = None) -> Event:
        """Start it. With no `local_size`, the back end chooses one. `offset` is the first work-item's global id."""

    @property
    @abstractmethod
    def lanes(self) -> int:
        """How many work-items run in lockstep: a GPU's warp or wavefront, or the floats in a processor's register."""


class Variables(Protocol):
    """The saved values of a program's variables in device memory."""

    def restore(self) -> None: ...


class Program(ABC):
    @abstractmethod
    def kernel(self, name: str) -> Kernel:
        """A new object each time, with arguments of its own."""

    def save_variables(self) -> Variables | None:
        """Ask before any launch. None if only kernels can reach them, as in OpenCL."""
        return None


class Context(ABC):
    limits: Limits
    hardware: Hardware
    timer_step: float  # of the device's clock, in seconds
    compiles_at_launch = False  # for each shape of launch, when it first meets that
    shares_variables = True  # all kernels of a program see the same program-scope variables
    unoptimised_flags: tuple[str, ...] = ()  # that make a build quick
    local_memory_name: str  # for messages
    half_spellings: Collection[str]  # what `probe` chooses among
    probe_folders: Sequence[Path]  # with the code that decides `probe` and `profile`, whose results are cached

    @abstractmethod
    def compile(self, source: bytes, options: Sequence[str] = (), symbols: Collection[str] = ()) -> Program:
        """`symbols` are the kernels and variables that will be asked for, as in `reduce<float, 256>`.

        Only C++ needs them, to instantiate templates and to tell mangled names.
        """

    def compile_together(self, parts: Sequence[Part], options: Sequence[str] = ()) -> list[Program]:
        """Compile several texts as one, since much of a build's time is the same however little it compiles."""
        shared = self.compile(together(parts), options)
        return [_SharedProgram(shared, number) for number in range(len(parts))]

    def compile_edited(self, source: bytes, options: Sequence[str], symbols: Collection[str], edit: PtxEdit) -> Program:
        """Compile it as far as PTX, and go on from an edited form of that."""
        raise NotImplementedError("only CUDA is compiled to PTX")

    @abstractmethod
    def macros(self, names: Sequence[str], options: Sequence[str]) -> dict[str, str]:
        """What the compiler defines these as. Those that it does not define are left out."""

    @abstractmethod
    def allocate(self, size: int) -> Buffer:
        """A buffer of so many bytes, which may hold anything."""

    @abstractmethod
    def write(self, buffer: Buffer, values: Array, offset: int = 0) -> None:
        """`offset` is in bytes."""

    @abstractmethod
    def read(self, buffer: Buffer, into: Array, offset: int = 0) -> None:
        """`offset` is in bytes."""

    @abstractmethod
    def copy(self, target: Buffer, source: Buffer, size: int, target_offset: int = 0, source_offset: int = 0) -> None:
        """Copy `size` bytes, which must not overlap."""

    @abstractmethod
    def fill(self, buffer: Buffer, pattern: Array, size: int, offset: int = 0) -> None:
        """Repeat an array of bytes over `size` bytes. That and `offset` are multiples of its length."""

    @abstractmethod
    def image(self, format_: ImageFormat, shape: tuple[int, ...]) -> Image:
        """`shape` is NumPy's, so the width comes last."""

    @abstractmethod
    def write_image(self, image: Image, shape: tuple[int, ...], values: Array) -> None: ...

    @abstractmethod
    def read_image(self, image: Image, shape: tuple[int, ...], into: Array) -> None: ...

    @abstractmethod
    def sampler(self, sampler: Sampler) -> Argument: ...

    @abstractmethod
    def local_memory(self, size: int) -> Argument:
        """The argument that gives each work-group so many bytes. In CUDA it comes after the kernel's own."""

    def symbol(self, name: str, buffer: Buffer, size: int, *, is_written: bool) -> Argument:
        """The argument that puts a buffer's first `size` bytes into a `__constant__` or `__device__` variable.

        It comes after the kernel's own. They are copied in before each launch, and back after it if the variable
        `is_written`. Neither copy counts towards the launch's time. More bytes than it holds are a `LaunchFailed`.
        """
        raise NotImplementedError("only CUDA has such variables")

    @abstractmethod
    def finish(self) -> None:
        """Wait until all work is done."""

    @abstractmethod
    def wait_for_start(self, event: Event) -> None:
        """Wait until a launch runs, or is done."""

    @abstractmethod
    def seconds(self, events: Iterable[Event]) -> float:
        """The time that these launches took together, on the device's clock. They have to be done."""

    @abstractmethod
    def cache_bytes(self) -> int:
        """The size of a GPU's last cache before its memory."""

    @abstractmethod
    def run_trial_kernel(self) -> None:
        """Build and run a small kernel, and raise `MachineError` if its results are wrong."""

    @abstractmethod
    def probe(self) -> Capabilities:
        """Find out what the device does right, and fastest, by running kernels."""

    @abstractmethod
    def profile(self, capabilities: Capabilities, still_working: Callable[[], None], *, complete: bool) -> Profile:
        """Measure the device's bandwidths and rates. It calls `still_working` between its steps."""

    def upload(self, values: Array) -> Buffer:
        """A new buffer that holds these."""
        buffer = self.allocate(values.nbytes)
        self.write(buffer, values)
        return buffer

    def run(self, kernel: Kernel, size: Size, *arrays: Array, repeats: int = 1) -> float:
        """Run a kernel whose arguments are all buffers, read the last one back, and give the shortest time."""
        buffers = [self.upload(array) for array in arrays]
        kernel.set_arguments(buffers)
        events = [kernel.launch(size) for _ in range(repeats)]
        self.read(buffers[-1], arrays[-1])
        return min(self.seconds([event]) for event in events)


class _SharedProgram(Program):
    """One of the texts that were compiled together."""

    def __init__(self, shared: Program, number: int) -> None:
        self._shared = shared
        self._number = number

    def kernel(self, name: str) -> Kernel:
        return self._shared.kernel(name_in_copy(name, self._number))
