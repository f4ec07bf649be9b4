"""The text of the checks in one function.

They are statement expressions, `({ ... })`, which take their types from `__typeof__`. The arithmetic around them
keeps its shape, so the compiler contracts the same operations as in the variant.
"""

from typing import NamedTuple

from halfweave.source.libclang import Cursor

from .report import UNKNOWN_ARRAY, ArrayName, Legend
from .source import Source
from .syntax import Type, is_struct, lane_size

# Stands for the prefix of the added names until the text is complete. No source has it, as sources are Latin-1.
PREFIX_MARK = "\u2063"


def marked(text: str) -> str:
    return text.replace("$", PREFIX_MARK)


def code(template: str, *parts: object) -> str:
    """`$` is the prefix in the template alone: the author's text in `parts` may have a `$` of its own."""
    return marked(template).format(*parts)


NO_BOUNDS = code("$bounds(0, 0, {}, 1)", UNKNOWN_ARRAY)


class Pointer(NamedTuple):
    text: str
    bounds: str  # an expression with no effects, which holds right after `text` is evaluated


class Reach(NamedTuple):
    """The `size` bytes at `offset` in the element `pointer[subscript]`. All are expressions with no effects."""

    bounds: str
    pointer: str
    subscript: str
    stride: int
    offset: int
    size: int

    @property
    def inside(self) -> str:
        return code("$inside({}, $address({}), {}, {}, {}, {})", *self)

    @property
    def arguments(self) -> str:
        return ", ".join(map(str, self))


def typeof(expression: str) -> str:
    """The type of its value: with no qualifiers, and a pointer for an array."""
    return f"__typeof__(((void)0, ({expression})))"


def let(name: str, expression: str) -> str:
    return f"{typeof(expression)} {marked(name)} = ({expression});"


def then(expression: str, statement: str) -> str:
    """The expression's value, which the statement knows as `$t`."""
    return code("({{ {} {} $t; }})", let("$t", expression), statement)


class Checks:
    def __init__(self, source: Source, legend: Legend, *, detailed: bool) -> None:
        self.source = source
        self.legend = legend
        self.detailed = detailed
        self.variables: list[str] = []  # of the type $Bounds, to declare at the function's start
        self.stores_pointers = False
        self.has_private_arrays = False

    def new_variable(self) -> str:
        self.variables.append(code("$b{}", len(self.variables)))
        return self.variables[-1]

    def array(self, name: str) -> int:
        return self.legend.array(ArrayName(name))

    def line(self, cursor: Cursor) -> str:
        """A function that weaving added is told the line of its call."""
        offset = self.source.span(cursor).start
        if not self.source.is_authors(offset):
            return code("$line")
        line = self.source.line(offset)
        return str(self.legend.line(line.file, line.number))

    def site(self, cursor: Cursor, *, writes: bool) -> str:
        return f"2 * {self.line(cursor)} + {int(writes)}"

    def store(self, pointer: str, bounds: str) -> str:
        """A statement that keeps the bounds of a pointer that goes into memory or into an integer."""
        self.stores_pointers = True
        return code("$store($s, $address({}), {});", pointer, bounds)

    def look_up(self, variable: str, pointer: str) -> str:
        """A statement that finds them again."""
        self.stores_pointers = True
        return code("{} = $look_up($s, $address({}));", variable, pointer)

    def stored(self, pointer: Pointer) -> str:
        if pointer.bounds == NO_BOUNDS:
            return pointer.text
        return then(pointer.text, self.store(code("$t"), pointer.bounds))

    def looked_up(self, pointer: str) -> Pointer:
        variable = self.new_variable()
        return Pointer(then(pointer, self.look_up(variable, code("$t"))), variable)

    def stray_read(self, cursor: Cursor, reach: Reach, type_text: str, type_: Type) -> str:
        """The expression that takes the place of a read outside the array."""
        if not self.detailed:
            return code("({{ $flag($s); {} $v = {}; $v; }})", type_text, "{0}" if is_struct(type_) else "0")
        return code("({{ {} $v; {} $v; }})", type_text, self.read_into(cursor, reach, code("&$v"), lane_size(type_)))

    def read_into(self, cursor: Cursor, reach: Reach, address: str, lane: int) -> str:
        return code("$read($s, {}, {}, {}, {});", self.site(cursor, writes=False), reach.arguments, address, lane)

    def stray_write(self, cursor: Cursor, reach: Reach, variable: str) -> str:
        """The statement that takes the place of a write outside the array."""
        if not self.detailed:
            return code("$flag($s);")
        site = self.site(cursor, writes=True)
        return code("{{ {} $write($s, {}, {}, &$v); }}", let("$v", variable), site, reach.arguments)

    def stray_index(self, cursor: Cursor, array: str, index: str, length: str, *, writes: bool) -> str:
        """A statement that notes a pixel or a lane that does not exist."""
        if not self.detailed:
            return code("$flag($s);")
        return code("$note($s, {}, {}, {}, {});", self.site(cursor, writes=writes), array, index, length)

    def harm(self) -> str:
        """A statement that says that the outputs count as depending on the stray access."""
        return code("$harm($s);") if self.detailed else ""
