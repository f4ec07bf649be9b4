"""What a bounds check can find: an access outside an array, or that it cannot be made."""

from halfweave.core.frozen import Frozen


class OutOfBounds(Frozen):
    """An access outside an array."""

    array: str  # as the kernel names it
    buffer: str | None  # the campaign's buffer, if the array is one
    kernel: str
    file: str
    line: int
    index: int  # in elements; through all dimensions, if the array has several
    length: int
    writes: bool
    axis: str | None = None  # of an image: the coordinate that `index` and `length` are about

    @property
    def sentence(self) -> str:
        verb, place = "writes" if self.writes else "reads", f"{self.file}:{self.line}"
        name = self.array if self.buffer in (None, self.array) else f"{self.array} (the buffer '{self.buffer}')"
        if self.axis:
            size = f"{self.length:,} pixels along {self.axis}"
            return f"{verb} {self.array} at {self.axis} = {self.index} at {place}, and {name} has {size}"
        elements = "element" if self.length == 1 else "elements"
        return f"{verb} {self.array}[{self.index}] at {place}, and {name} has {self.length:,} {elements}"


class CannotCheck(Exception):
    """Why a kernel's accesses cannot be checked."""
