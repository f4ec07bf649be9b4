"""Follow pointers to a struct's field that also reach the fields beside it, as in `vload3(0, &p.x)`."""

from collections import defaultdict
from typing import TYPE_CHECKING

from .tree import Node

if TYPE_CHECKING:
    from .registry import Registry


class Neighbours:
    def __init__(self, registry: "Registry") -> None:
        self._registry = registry
        self._sources: dict[int, set[int]] = defaultdict(set)  # where each pointer may have its value from
        self._roaming: dict[int, int] = {}  # pointers that leave their element, with the place where they do

    def flows(self, source: int, target: int) -> None:
        self._sources[target].add(source)

    def roams(self, pointer: Node) -> None:
        if pointer.home is not None and pointer.type.depth == 1:
            self._roaming.setdefault(pointer.home, pointer.span.start)

    def settle(self) -> None:
        """Fields of one type lie as an array does for as long as they share a format. Any others must stay put."""
        program, reached = self._registry.program, dict(self._roaming)
        pending = list(reached)
        while pending:
            pointer = pending.pop()
            for source in self._sources[pointer] - reached.keys():
                reached[source] = reached[pointer]
                pending.append(source)
        for record in program.records:
            fields = [program.declarations[index] for index in record.fields]
            offsets = [
                reached[index]
                for index, field in zip(record.fields, fields, strict=True)
                if index in reached and not field.type.depth
            ]
            if not offsets:
                continue
            if len({field.type.element for field in fields}) == 1 and all(f.array or not f.type.depth for f in fields):
                self._registry.join(record.fields)
            else:
                nested = (index for field in fields for index in program.fields_of(field.type))
                reason = "a pointer to one field of its struct reaches others"
                self._registry.pin_views(dict.fromkeys((*record.fields, *nested), reason), offsets[0])
