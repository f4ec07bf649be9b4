"""Checks for the built-in functions that touch memory."""

import re
from collections.abc import Callable

from halfweave.languages.opencl import builtins as opencl
from halfweave.source.libclang import Cursor

from . import syntax
from .checks import Checks, Pointer, Reach, code, let, typeof

_VECTOR_ACCESS = re.compile(r"v(?P<verb>load|store)(?P<aligned>a?)(?P<half>_half)?(?P<lanes>\d*)(_rt[enpz])?")
_SECOND_RESULTS = ("sincos", "frexp", "modf", "fract", "remquo", "lgamma_r")
_EXTENTS = {
    "1d": ("width",),
    "1d_buffer": ("width",),
    "1d_array": ("width", "array_size"),
    "2d": ("width", "height"),
    "2d_depth": ("width", "height"),
    "2d_array": ("width", "height", "array_size"),
    "2d_array_depth": ("width", "height", "array_size"),
    "3d": ("width", "height", "depth"),
}


def checked_builtin(
    call: Cursor, checks: Checks, value: Callable[[Cursor], str], pointer: Callable[[Cursor], Pointer]
) -> str | None:
    """None if it touches no array. `value` and `pointer` give the checked text of an argument."""
    name, arguments = call.spelling, list(call.get_arguments())
    if _VECTOR_ACCESS.fullmatch(name):
        check = _Call.vector_access
    elif name in _SECOND_RESULTS:
        check = _Call.second_result
    elif opencl.is_atomic(name) and any(map(syntax.points, arguments)):
        check = _Call.atomic
    elif name in opencl.COPIES:
        check = _Call.copy
    elif name.startswith(("write_image", "read_image")) and _has_plain_coordinates(arguments):
        check = _Call.image_access
    else:
        return None
    checked = _Call(call, checks, value, pointer)
    return f"({{ {' '.join(checked.declarations)} {check(checked)} }})"


def _has_plain_coordinates(arguments: list[Cursor]) -> bool:
    """A sampler says itself what lies outside the image."""
    return syntax.image_kind(arguments[0]) in _EXTENTS and not _is_opaque(arguments[1])


def _is_opaque(argument: Cursor) -> bool:
    return syntax.image_kind(argument) is not None or "sampler_t" in syntax.type_of(argument).spelling


class _Call:
    """Its arguments are evaluated once, into variables. Each check gives the statements that follow those."""

    def __init__(
        self, call: Cursor, checks: Checks, value: Callable[[Cursor], str], pointer: Callable[[Cursor], Pointer]
    ) -> None:
        self._call = call
        self._checks = checks
        self._arguments = list(call.get_arguments())
        self._type = syntax.type_of(call)
        self._names: list[str] = []
        self._bounds: dict[int, str] = {}
        self.declarations: list[str] = []
        for position, argument in enumerate(self._arguments):
            name = code("$a{}", position)
            if syntax.image_kind(argument):  # no variable can hold one
                name, self._bounds[position] = pointer(argument)
            elif syntax.points(argument):
                text, bounds = pointer(argument)
                self._bounds[position] = code("$c{}", position)
                self.declarations += [let(name, text), code("$Bounds $c{} = {};", position, bounds)]
            elif "event_t" in syntax.type_of(argument).spelling:
                self.declarations.append(f"event_t {name} = {value(argument)};")
            else:
                self.declarations.append(let(name, value(argument)))
            self._names.append(name)

    def _with(self, *arguments: str) -> str:
        return f"{self._call.spelling}({', '.join(arguments)})"

    @property
    def _plain(self) -> str:
        return self._with(*self._names)

    def _element(self, position: int, index: str = "0") -> Reach:
        size = syntax.size_of(syntax.pointee(self._arguments[position]))
        return Reach(self._bounds[position], self._names[position], index, size, 0, size)

    def _either(self, inside: str, stray: str) -> str:
        """`stray` is an expression of the call's type."""
        if self._type.spelling == "void":
            return f"if ({inside}) {self._plain}; else {stray};"
        return code("{} $r = {} ? {} : {}; $r;", typeof(self._plain), inside, self._plain, stray)

    def _skipped(self, notes: str) -> str:
        """What takes the place of a call that is not made."""
        if self._type.spelling == "void":
            return f"({{ {notes} }})"
        fill = code("$fill_all($s, &$v, sizeof $v, {});", syntax.lane_size(self._type))
        is_filled = self._checks.detailed and self._type.spelling not in ("bool", "_Bool")
        return code("({{ {} {} $v = 0; {} $v; }})", notes, typeof(self._plain), fill if is_filled else "")

    def vector_access(self) -> str:
        """A stray one works on a private array in the elements' place."""
        found = _VECTOR_ACCESS.fullmatch(self._call.spelling)
        assert found is not None
        lanes, last = int(found["lanes"] or 1), len(self._names) - 1
        element = self._element(last, self._names[-2])
        step = 4 if found["aligned"] and lanes == 3 else lanes
        reach = element._replace(stride=step * element.size, size=lanes * element.size)
        if not self._checks.detailed:
            return self._either(reach.inside, self._skipped(code("$flag($s);")))
        type_ = "ushort" if found["half"] else typeof(f"*{self._names[-1]}")
        array = code("{} $v[{}] __attribute__((aligned(128)));", type_, step)
        call = self._with(*self._names[:-2], "0", code("(__private half *)$v" if found["half"] else "$v"))
        if found["verb"] == "load":
            read = self._checks.read_into(self._call, reach, code("$v"), element.size)
            return self._either(reach.inside, f"({{ {array} {read} {call}; }})")
        site = self._checks.site(self._call, writes=True)
        return self._either(
            reach.inside, code("({{ {} {}; $write($s, {}, {}, $v); }})", array, call, site, reach.arguments)
        )

    def second_result(self) -> str:
        reach, call = self._element(len(self._names) - 1), self._with(*self._names[:-1], code("&$w"))
        write = self._checks.stray_write(self._call, reach, code("$w"))
        stray = code("({{ {} $w; {} {} $t; }})", typeof(f"*{self._names[-1]}"), let("$t", call), write)
        return self._either(reach.inside, stray)

    def atomic(self) -> str:
        reaches = [self._element(position) for position in self._bounds]
        notes = code("$flag($s);")
        if self._checks.detailed:
            site = self._checks.site(self._call, writes=not self._call.spelling.startswith("atomic_load"))
            template = "if (!{}) $stray($s, {}, {}, $address({}), {}, {}, {}, {});"
            notes = " ".join(code(template, reach.inside, site, *reach) for reach in reaches)
        return self._either(" && ".join(reach.inside for reach in reaches), self._skipped(notes))

    def copy(self) -> str:
        """All work-items of the group have the same arguments, so they agree. A stray copy has no elements."""
        count = code("$count")
        steps = ["1", "1"]
        if "strided" in self._call.spelling:  # the stride is that of the global side
            steps[0 if "__global" in syntax.pointee(self._arguments[0]).spelling else 1] = self._names[3]
        ends = [self._element(side, index) for side in (0, 1) for index in ("0", f"({count} - 1) * {steps[side]}")]
        inside = " && ".join([code("$is_modest($count)"), *(end.inside for end in ends)])
        stray = self._copied_by_hand(steps) if self._checks.detailed else code("$flag($s);")
        call = self._with(*self._names[:2], count, *self._names[3:])
        return f"size_t {count} = {self._names[2]}; if ({count} != 0 && !({inside})) {{ {stray} {count} = 0; }} {call};"

    def _copied_by_hand(self, steps: list[str]) -> str:
        target, source = (self._element(side, code("$k * {}", steps[side])) for side in (0, 1))
        loaded, stored = (f"{reach.pointer}[{reach.subscript}]" for reach in (source, target))
        lane = syntax.lane_size(syntax.pointee(self._arguments[1]))
        read = self._checks.read_into(self._call, source, code("&$w"), lane)
        write = self._checks.stray_write(self._call, target, code("$w"))
        template = """
            if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0)
                for (size_t $k = 0; $k < $count && !$s->$gave_up; $k++) {{
                    {} $w; if ({}) $w = {}; else {} if ({}) {} = $w; else {}
                }}
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"""
        return code(template, typeof(loaded), source.inside, loaded, read, target.inside, stored, write)

    def image_access(self) -> str:
        """Drivers differ in what they do with a pixel outside the image, so a write may land on another."""
        checks, (image, coordinates, *_) = self._checks, self._names
        extents, writes = _EXTENTS[syntax.image_kind(self._arguments[0]) or ""], self._call.spelling.startswith("write")
        tests, notes = [], []
        for axis, extent in enumerate(extents):
            index = f"(long){coordinates}.s{axis}" if len(extents) > 1 else f"(long){coordinates}"
            length, array = f"get_image_{extent}({image})", code("{}.$array + {}", self._bounds[0], axis)
            tests.append(f"(ulong){index} < {length}")
            notes.append(f"if (!({tests[-1]})) {checks.stray_index(self._call, array, index, length, writes=writes)}")
        if writes:
            notes.append(checks.harm())
        return self._either(" && ".join(tests), self._skipped(" ".join(notes)))
