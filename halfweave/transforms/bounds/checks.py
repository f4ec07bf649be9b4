"""The statements that keep track of bounds in one function, and those that report an access outside them."""

from halfweave.languages.bounds import Pointer, Reach, code, lane_size, let, size_of, then
from halfweave.source.tree import CType, Term, Variable

from .report import UNKNOWN_ARRAY, ArrayName, Legend
from .source import WovenSource

NO_BOUNDS = code("$bounds(0, 0, {}, 1)", UNKNOWN_ARRAY)


class Tracking:
    """Bounds are kept in variables. Those of a pointer that goes into memory are kept in the work-item's state."""

    def __init__(self, legend: Legend) -> None:
        self.variables: list[str] = []  # of the type $Bounds, to declare at the function's start
        self.stores_pointers = False
        self.has_private_arrays = False
        self._legend = legend

    def new_variable(self) -> str:
        self.variables.append(code("$b{}", len(self.variables)))
        return self.variables[-1]

    def array(self, name: str) -> int:
        return self._legend.array(ArrayName(name))

    def bounds_of(self, variable: Variable) -> str:
        name, ctype = variable.name, variable.ctype
        self.has_private_arrays |= ctype.space == "private"
        if ctype.kind == "vector":
            element = str(lane_size(ctype))
        elif variable.is_parameter:
            element = f"sizeof {name}"
        else:
            element = str(size_of(ctype.element))
        return code("$bounds($address(&{0}), sizeof {0}, {1}, {2})", name, self.array(name), element)

    def store(self, pointer: str, bounds: str) -> str:
        """Return a statement that keeps the bounds of a pointer that goes into memory or into an integer."""
        self.stores_pointers = True
        return code("$store($s, $address({}), {});", pointer, bounds)

    def look_up(self, variable: str, pointer: str) -> str:
        """Return a statement that finds them again."""
        self.stores_pointers = True
        return code("{} = $look_up($s, $address({}));", variable, pointer)

    def stored(self, pointer: Pointer) -> str:
        if pointer.bounds == NO_BOUNDS:
            return pointer.text
        return then(pointer.text, self.store(code("$t"), pointer.bounds))

    def looked_up(self, pointer: str) -> Pointer:
        variable = self.new_variable()
        return Pointer(then(pointer, self.look_up(variable, code("$t"))), variable)


class StrayReports:
    """Writes what takes the place of an access outside its array."""

    def __init__(self, source: WovenSource, legend: Legend, *, detailed: bool) -> None:
        self.detailed = detailed
        self._source = source
        self._legend = legend

    def line(self, term: Term) -> str:
        """A function that weaving added is told the line of its call."""
        if not self._source.is_authors(term.span.start):
            return code("$line")
        line = self._source.line(term.span.start)
        return str(self._legend.line(line.file, line.number))

    def site(self, term: Term, *, writes: bool) -> str:
        return f"2 * {self.line(term)} + {int(writes)}"

    def stray_read(self, term: Term, reach: Reach, type_text: str, ctype: CType) -> str:
        """Return the expression that takes the place of a read."""
        if not self.detailed:
            return code("({{ $flag($s); {} $v = {}; $v; }})", type_text, "{0}" if ctype.record else "0")
        return code("({{ {} $v; {} $v; }})", type_text, self.read_into(term, reach, code("&$v"), lane_size(ctype)))

    def read_into(self, term: Term, reach: Reach, address: str, lane: int) -> str:
        return code("$read($s, {}, {}, {}, {});", self.site(term, writes=False), reach.arguments, address, lane)

    def stray_write(self, term: Term, reach: Reach, variable: str) -> str:
        """Return the statement that takes the place of a write."""
        if not self.detailed:
            return code("$flag($s);")
        site = self.site(term, writes=True)
        return code("{{ {} $write($s, {}, {}, &$v); }}", let("$v", variable), site, reach.arguments)

    def stray_index(self, term: Term, array: str, index: str, length: str, *, writes: bool) -> str:
        """Return a statement that notes a pixel or a lane that does not exist."""
        if not self.detailed:
            return code("$flag($s);")
        return code("$note($s, {}, {}, {}, {});", self.site(term, writes=writes), array, index, length)

    def harm(self) -> str:
        """Return a statement that says that the outputs count as depending on the stray access."""
        return code("$harm($s);") if self.detailed else ""
