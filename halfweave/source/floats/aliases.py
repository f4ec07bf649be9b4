"""Record which declarations share memory through pointers, and so must share a format."""

from collections import defaultdict
from collections.abc import Iterable

from halfweave.source.program import Constant, Node, Struct, Type, Wrapper

from .registry import Registry


class Null(Node):
    """A null pointer, which aliases nothing."""


def is_null(node: Node) -> bool:
    while isinstance(node, Wrapper):
        node = node.value
    return isinstance(node, Null) or (isinstance(node, Constant) and node.values == (0,))


class Aliases:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._program = registry.program
        self._sources: dict[int, set[int]] = defaultdict(set)  # where each pointer may have its value from
        self._moved: dict[int, int] = {}  # pointers that leave their element, with the place where they do

    def join(self, indices: Iterable[int]) -> None:
        first, *others = indices
        for other in others:
            self._program.aliases.append((first, other))
            self._sources[other].add(first)
            self._sources[first].add(other)

    def flow(self, pointer: Node, type_: Type, home: int | None) -> None:
        """Note that a pointer's value becomes one of `type_` that points into `home`."""
        if is_null(pointer):
            return
        registry, offset = self._registry, pointer.span.start
        named = pointer.home if home is None else home
        if (pointer.type.base, pointer.type.record) != (type_.base, type_.record):
            before, after = self._held_in(pointer.home, pointer.type), self._held_in(home, type_)
            reasons = dict.fromkeys(after, f"its bits are reinterpreted from {self._describe(pointer.type)}")
            reasons |= dict.fromkeys(before, f"its bits are reinterpreted as {self._describe(type_)}")
            registry.pin_views(reasons, offset, (pointer.type.base, type_.base))
        elif pointer.home is not None and home is not None:
            self._point(pointer, pointer.home, type_, home)
        elif type_.has_format and named is not None:
            registry.pin(named, "it shares memory with something whose type cannot change", offset)
            registry.copies.share_with_unnamed([named], offset)

    def moves(self, pointer: Node) -> None:
        """Note that a pointer may be used beyond the one element that it points to."""
        if pointer.home is not None and pointer.type.depth == 1:
            self._moved.setdefault(pointer.home, pointer.span.start)

    def settle_neighbours(self) -> None:
        """Deal with pointers to a struct's field that also reach the fields beside it.

        Fields of one type lie as an array does for as long as they share a format. Any others must stay put.
        """
        reached = dict(self._moved)
        pending = list(reached)
        while pending:
            pointer = pending.pop()
            for source in self._sources[pointer] - reached.keys():
                reached[source] = reached[pointer]
                pending.append(source)
        declarations = self._program.declarations
        for record in self._program.records:
            for index in record.fields:
                if index in reached and not declarations[index].type.depth:
                    self._tie_fields(record, reached[index])
                    break

    def _tie_fields(self, record: Struct, offset: int) -> None:
        fields = [self._program.declarations[index] for index in record.fields]
        has_pointer = any(field.type.depth and not field.array for field in fields)
        if len({field.type.element for field in fields}) == 1 and not has_pointer:
            self.join(record.fields)
        else:
            nested = (index for field in fields for index in self._program.fields_of(field.type))
            reason = "a pointer to one field of its struct is also used to access other fields"
            self._registry.pin_views(dict.fromkeys((*record.fields, *nested), reason), offset)

    def _held_in(self, home: int | None, type_: Type) -> set[int]:
        return self._program.fields_of(type_) if home is None else {home}

    def _point(self, pointer: Node, source: int, type_: Type, home: int) -> None:
        if type_.depth > 1:  # what is stored through it flows back
            self.join((home, source))
            return
        self._program.aliases.append((home, source))
        if type_.lanes > pointer.type.lanes:
            self.moves(pointer)
        elif type_.lanes == pointer.type.lanes:  # a narrower pointer is one into the vector
            self._sources[home].add(source)

    def _describe(self, type_: Type) -> str:
        return type_.element if type_.record is None else self._program.records[type_.record].name
