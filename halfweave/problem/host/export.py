"""What is stored of a woven variant beside its measurement, so that exporting it needs no device and no parse."""

from pydantic import ConfigDict, Field

from halfweave.core.frozen import Frozen

from .arguments import AddedArgument, Argument
from .originals import Original, VectorNeeds
from .sizes import PassSizes


class BufferSize(Frozen):
    name: str
    elements: int
    old_bytes: int
    new_bytes: int


class HostLine(Frozen):
    """A line of a CUDA source, outside its kernels, that a variant concerns."""

    file: str
    line: int
    text: str
    reason: str


class Export(Frozen):
    # The aliases are the keys that archives and databases hold.
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    # In these two, each character is a byte.
    sources: dict[str, str]  # the text that was measured, by source file
    diff: str = ""  # the same as an edit to the author's files, which have no -D values in them
    emulated: bool = False
    options: str = ""  # that all sources are built with
    further_options: dict[str, str] = {}  # by source file
    originals: dict[str, Original] = {}  # by source file
    vector_needs: dict[str, VectorNeeds] = {}  # by kernel
    source_of: dict[str, str] = {}  # by kernel
    arguments: tuple[Argument, ...] = ()
    buffers: tuple[BufferSize, ...] = ()
    converting_copies: tuple[tuple[str, str], ...] = ()
    widths: dict[str, int] = {}  # of the kernels whose work-items are merged
    flags: tuple[str, ...] = ()  # those of the options that the variant adds
    other_host_changes: tuple[str, ...] = Field(default=(), alias="other_duties")  # that transformations ask for
    added_names: dict[str, str] = {}  # of the argument that each kernel in `widths` gains
    host_lines: tuple[HostLine, ...] = ()
    entry_points: dict[str, str] = {}  # the name in C++ of each CUDA kernel
    sizes: PassSizes | None = Field(default=None, alias="workload")
    # By the number of the other inputs, where those differ.
    other_sizes: dict[int, PassSizes | None] = Field(default={}, alias="other_workloads")

    @property
    def is_cuda(self) -> bool:
        """The language is not stored. Every CUDA kernel has an entry point, and no OpenCL kernel has one."""
        return bool(self.entry_points)

    @property
    def added_arguments(self) -> dict[str, AddedArgument]:
        """The argument that each kernel in `widths` gains."""
        arguments = self.arguments_by_kernel
        added = {}
        for kernel, width in self.widths.items():
            position = sum(argument.old.is_argument for argument in arguments[kernel])
            name = self.added_names.get(kernel, "items")
            added[kernel] = AddedArgument(kernel, position, name, width, has_grid=self.is_cuda)
        return added

    @property
    def host_changes(self) -> list[str]:
        """What the host must do, beyond changing its launches and converting its arguments."""
        return [*(f"Build with {flag}." for flag in self.flags), *self.other_host_changes]

    @property
    def texts(self) -> dict[str, bytes]:
        return {name: text.encode("latin-1", "replace") for name, text in self.sources.items()}

    @property
    def arguments_by_kernel(self) -> dict[str, list[Argument]]:
        by_kernel: dict[str, list[Argument]] = {kernel: [] for kernel in self.source_of}
        for argument in self.arguments:
            if argument.kernel in by_kernel:
                by_kernel[argument.kernel].append(argument)
        return by_kernel
