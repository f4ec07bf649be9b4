"""What the weaver knows of a variant beyond its figures. It is kept, so that exporting needs no device and no parse."""

from halfweave.core.frozen import Frozen

from .arguments import AddedArgument, Argument
from .sizes import Workload


class BufferSize(Frozen):
    name: str
    elements: int
    old_bytes: int
    new_bytes: int


class Export(Frozen):
    # In these two, each character is a byte.
    sources: dict[str, str]  # the text that was measured, by source file
    diff: str = ""  # the same as an edit to the author's files, which have no -D values in them
    emulated: bool = False
    options: str = ""
    source_of: dict[str, str] = {}  # each kernel
    arguments: tuple[Argument, ...] = ()
    buffers: tuple[BufferSize, ...] = ()
    converting_copies: tuple[tuple[str, str], ...] = ()
    widths: dict[str, int] = {}  # of the kernels whose work-items are merged
    flags: tuple[str, ...] = ()  # those of the options that the variant adds
    other_duties: tuple[str, ...] = ()
    added_names: dict[str, str] = {}  # of the argument that each kernel in `widths` gains
    workload: Workload | None = None
    other_workloads: dict[int, Workload | None] = {}  # by the number of the other inputs, where those differ

    @property
    def added_arguments(self) -> dict[str, AddedArgument]:
        """By kernel."""
        arguments = self.arguments_by_kernel
        return {
            kernel: AddedArgument(kernel, len(arguments[kernel]), self.added_names.get(kernel, "items"), width)
            for kernel, width in self.widths.items()
        }

    @property
    def duties(self) -> list[str]:
        """What the host must do, beyond changing its launches and converting its arguments."""
        return [*(f"Build with {flag}." for flag in self.flags), *self.other_duties]

    @property
    def texts(self) -> dict[str, bytes]:
        return {name: text.encode("latin-1", "replace") for name, text in self.sources.items()}

    @property
    def arguments_by_kernel(self) -> dict[str, list[Argument]]:
        return {kernel: [one for one in self.arguments if one.kernel == kernel] for kernel in self.source_of}
