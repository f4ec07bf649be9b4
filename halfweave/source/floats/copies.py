"""Record where floating-point values are copied unchanged, component by component, and where their bits matter."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from halfweave.core.formats import FORMATS, width
from halfweave.source.program import Assignment, Cast, Component, Copy, Declaration, Node, Program, Wrapper
from halfweave.source.text import Span

_IMAGE_CHANNELS = 4  # red, green, blue and alpha

Components = tuple[Component, ...]
# All floating-point memory that is no site's, as one: atomic objects, and arrays that are compound literals.
UNNAMED: Components = (Component((0, Span(0, 0)), 0),)


def components_of(declarations: Sequence[Declaration], index: int) -> Components:
    type_ = declarations[index].type
    if not (type_.has_format or type_.base == "image"):
        return ()
    lanes = _IMAGE_CHANNELS if type_.base == "image" else type_.lanes
    return tuple(Component(index, lane) for lane in range(lanes))


def copies_between(sources: Components, targets: Components, place: str) -> Iterator[Copy]:
    """Where their numbers differ, any component may end up in any other."""
    if len(sources) == len(targets):
        yield from (Copy(source, target, place) for source, target in zip(sources, targets, strict=True))
    elif sources and targets:
        yield from (Copy(source, targets[0], place) for source in sources)
        yield from (Copy(sources[0], target, place) for target in targets[1:])


def copies_among(declarations: Sequence[Declaration], views: Iterable[int], place: str) -> list[Copy]:
    """Return the copies among views of the same memory, whose components are not matched up."""
    components = [component for index in views for component in components_of(declarations, index)]
    return [Copy(components[0], other, place, shared=True) for other in components[1:]]


def reinterpret(bases: Collection[str]) -> bool:
    """Whether views of one memory with these element types see each other's bits, and not just the same numbers."""
    return len(set(bases) - {"struct"}) > 1


class Copies:
    """Writes a program's `copies` and `bits`, along which pins spread later."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def of(self, node: Node) -> Components:
        """Return what each component of a value is a copy of. A constant or a computed value has none."""
        if node.components is not None:
            return node.components
        if isinstance(node, Wrapper | Cast):
            return self.of(node.value)
        if isinstance(node, Assignment):
            return self.of(node.target)
        if node.home is None or not node.type.floating:
            return ()
        held = self.in_memory(node.home)
        return held if len(held) == node.type.lanes else self._any_of(held, node)

    def in_memory(self, declaration: int | None) -> Components:
        return UNNAMED if declaration is None else components_of(self._program.declarations, declaration)

    def store(self, value: Node, targets: Components, base: str) -> None:
        """Note that a value goes into components of type `base`. If that is narrower it rounds, and is no copy."""
        if not (value.type.floating and base in FORMATS and width(base) < width(value.type.base)):
            place = self._program.text.place(value.span.start)
            self._program.copies.extend(copies_between(self.of(value), targets, place))

    def choice(self, node: Node, operands: Iterable[Node]) -> Components:
        """Return the components of a value that is, in each of them, one of its operands."""
        result = self.result(node)
        for operand in operands:
            self.store(operand, result, node.type.base)
        return result

    def shuffle(self, node: Node, operands: Iterable[Node]) -> Components:
        result = self._any_of(self.result(node), node)
        for operand in operands:
            self.store(operand, result[:1], node.type.base)
        return result

    def vector(self, node: Node, parts: Sequence[Node]) -> Components:
        if len(parts) == 1:
            return self.choice(node, parts)
        result, lane = self.result(node), 0
        for part in parts:
            self.store(part, result[lane : lane + part.type.lanes], node.type.base)
            lane += part.type.lanes
        return result

    def swizzle(self, node: Node, vector: Node, lanes: Sequence[int] | None) -> Components:
        """`lanes` is None where they are not known before the kernel runs."""
        whole = self.in_memory(vector.home) if vector.type.depth else self.of(vector)
        if not whole or lanes is None:
            return self._any_of(whole, node)
        # The upper half of three components has a fourth, which is undefined.
        return tuple(whole[min(lane, len(whole) - 1)] for lane in lanes)

    def result(self, node: Node) -> Components:
        lanes = node.type.lanes if node.type.floating else 0
        return tuple(Component((self._program.number, node.span), lane) for lane in range(lanes))

    def share(self, views: Iterable[int], offset: int) -> None:
        program = self._program
        program.copies.extend(copies_among(program.declarations, views, program.text.place(offset)))

    def share_with_unnamed(self, views: Iterable[int], offset: int) -> None:
        place = self._program.text.place(offset)
        for view in views:
            self._program.copies.extend(copies_between(UNNAMED, self.in_memory(view), place))

    def keep_bits(self, components: Components, reason: str, offset: int) -> None:
        for component in components:
            self._program.bits.setdefault(component, f"{reason} ({self._program.text.place(offset)})")

    def _any_of(self, components: Components, node: Node) -> Components:
        place = self._program.text.place(node.span.start)
        self._program.copies.extend(Copy(components[0], other, place) for other in components[1:])
        return components[:1] * node.type.lanes
