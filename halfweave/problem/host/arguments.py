"""Each kernel argument, as the original takes it and as a variant does."""

from dataclasses import dataclass
from typing import Any

from halfweave.core.formats import FITTED_FORMATS
from halfweave.core.formats.fitted import Encoding
from halfweave.core.layouts import Layout, Leaf, Parameter, vector_name


@dataclass(frozen=True)
class Argument:
    kernel: str
    position: int
    old: Parameter
    new: Parameter
    buffers: tuple[str, ...]  # of the campaign, that are bound to it

    @property
    def has_layout(self) -> bool:
        return self.old.kind not in ("image", "sampler")

    @property
    def kind(self) -> str:
        """As the language's users call it."""
        if self.old.is_argument:
            return self.old.kind
        return "shared" if self.old.kind == "local" else "symbol"

    @property
    def changed(self) -> bool:
        return self.old.layout != self.new.layout

    @property
    def rounded_to(self) -> str | None:
        """The format that a value has to be rounded to first, or host and kernel would each round it once."""
        return self.new.narrowed_to if self.changed else None

    @property
    def host_change(self) -> str:
        """What the host must now do with it."""
        if not self.changed:
            return ""
        if self.old.kind == "local" and self.old.symbol:
            return f"launch with {self.new.layout.size} bytes of shared memory for each element"
        if self.old.symbol:
            return "convert what it copies to and from this symbol"
        if self.old.kind == "local":
            return "size it for the new type"
        if self.old.kind == "buffer":
            return "size it for the new type, and convert on the way in and out"
        if self.rounded_to:
            return f"round it to {self.rounded_to}, and pass that as {self.new.layout.name}"
        return "pass it in the new type"

    def no_longer_matches(self, other: "Argument") -> bool:
        """Whether both could take the same buffer in the original, and no longer can."""
        if not self.old.kind == other.old.kind == "buffer":
            return False
        if self.old.layout.is_struct and other.old.layout.is_struct:
            return self.old.layout == other.old.layout and self.new.layout != other.new.layout
        # A host may pass an array of double to a double4 pointer, or to a struct of doubles.
        return any(
            old == other_old and new != other_new
            for old, new in self._formats
            for other_old, other_new in other._formats
        )

    @property
    def _formats(self) -> set[tuple[str, tuple[str, Encoding | None]]]:
        """The old and the new type of each number in an element."""
        pairs = zip(self.old.layout.leaves, self.new.layout.leaves, strict=True)
        return {(old.base, (new.base, new.encoding)) for old, new in pairs}

    def document(self) -> dict[str, Any]:
        return {
            "position": self.position,
            "name": self.old.name,
            "kind": self.old.kind,
            **({"symbol": self.old.symbol} if self.old.symbol else {}),
            "buffers": list(self.buffers),
            "changed": self.changed,
            "old": _layout_document(self.old.layout) if self.has_layout else None,
            "new": _layout_document(self.new.layout) if self.has_layout else None,
            "rounded_to": self.rounded_to,
        }


@dataclass(frozen=True)
class AddedArgument:
    """The argument that a kernel gains, after its own, when its work-items are merged into vectors."""

    kernel: str
    position: int
    name: str
    width: int
    has_grid: bool = False  # it is launched as CUDA's kernels are

    layout = Layout.of("ulong")

    @property
    def host_change(self) -> str:
        return f"pass the undivided {'gridDim.x * blockDim.x' if self.has_grid else 'global size of dimension 0'}"

    @property
    def launch(self) -> str:
        """How the host has to launch the kernel now."""
        if self.has_grid:
            return (
                f"Launch {self.kernel} with gridDim.x divided by {self.width}, rounded up, and the same block. Pass the"
                " undivided gridDim.x * blockDim.x, which has to be under 2^32, as one more argument at the end. Use no"
                " buffers that overlap unless the campaign's do."
            )
        return (
            f"Launch {self.kernel} with its global size in dimension 0 divided by {self.width}, rounded up to a"
            " multiple of the local size there, which stays. Pass the undivided size as one more argument, a ulong at"
            f" position {self.position}. Use no global offset, and no buffers that overlap unless the campaign's do."
        )

    def document(self) -> dict[str, Any]:
        return {
            "position": self.position,
            "name": self.name,
            "kind": "value",
            "new": _layout_document(self.layout),
            "value": "undivided_global_size_0",
        }


def leaf_type(leaf: Leaf) -> str:
    """The type of a struct's field, such as "float4[2]"."""
    if leaf.lanes > 1:
        element, lengths = vector_name(leaf.base, leaf.lanes), leaf.shape[:-1]
    else:
        element, lengths = leaf.base, leaf.shape
    return element + "".join(f"[{length}]" for length in lengths)


def _format_document(leaf: Leaf) -> dict[str, Any]:
    if leaf.encoding is None:
        return {"format": leaf.base}
    limits = FITTED_FORMATS[leaf.base].limits(leaf.encoding)
    return {"format": leaf.base, "encoding": leaf.encoding.model_dump(), "range": list(limits)}


def _layout_document(layout: Layout) -> dict[str, Any]:
    fields = [
        {
            "name": ".".join(leaf.path),
            "type": leaf_type(leaf),
            **_format_document(leaf),
            "offset": leaf.offset,
            "shape": list(leaf.shape),
            "strides": list(leaf.strides),
        }
        for leaf in layout.leaves
    ]
    details = {"fields": fields} if layout.is_struct else _format_document(layout.leaves[0])
    return {"type": layout.name, "size": layout.size, **details}
