"""Bounds checks for those of OpenCL's built-in functions that touch memory."""

import re

from halfweave.languages.bounds import Operands, Reach, Reports, code, lane_size, let, size_of, typeof
from halfweave.source.builtins import BuiltinKind
from halfweave.source.tree import BOOL, Call, CType

from .builtins import describe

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
_COPY_BY_HAND = """
            if ((get_local_id(0) | get_local_id(1) | get_local_id(2)) == 0)
                for (size_t $k = 0; $k < $count && !$s->$gave_up; $k++) {{
                    {} $w; if ({}) $w = {}; else {} if ({}) {} = $w; else {}
                }}
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"""


def checked_builtin(call: Call, reports: Reports, operands: Operands) -> str | None:
    """Return None if it touches no array."""
    kind, types = describe(call.name).kind, [argument.used_as for argument in call.arguments]
    if _VECTOR_ACCESS.fullmatch(call.name):
        check = _CheckedCall.vector_access
    elif call.name in _SECOND_RESULTS:
        check = _CheckedCall.second_result
    elif kind is BuiltinKind.ATOMIC and any(ctype.points for ctype in types):
        check = _CheckedCall.atomic
    elif kind is BuiltinKind.COPY:
        check = _CheckedCall.copy
    elif kind in (BuiltinKind.IMAGE_READ, BuiltinKind.IMAGE_WRITE) and _has_plain_coordinates(types):
        check = _CheckedCall.image_access
    else:
        return None
    checked = _CheckedCall(call, reports, operands)
    return f"({{ {' '.join(checked.declarations)} {check(checked)} }})"


def _has_plain_coordinates(types: list[CType]) -> bool:
    """A sampler says itself what lies outside the image."""
    return bool(_extents(types[0])) and types[1].kind not in ("image", "sampler")


def _extents(image: CType) -> tuple[str, ...]:
    """Return what limits each of an image's coordinates, or nothing for a type that is not known."""
    shape = re.search(r"\bimage(\dd\w*)_t\b", image.spelling)
    return _EXTENTS.get(shape[1], ()) if shape else ()


class _CheckedCall:
    """Its arguments are evaluated once, into variables. Each check gives the statements that follow those."""

    def __init__(self, call: Call, reports: Reports, operands: Operands) -> None:
        self._call = call
        self._reports = reports
        self._types = [argument.used_as for argument in call.arguments]
        self._names: list[str] = []
        self._bounds: dict[int, str] = {}
        self.declarations: list[str] = []
        for position, argument in enumerate(call.arguments):
            name, ctype = code("$a{}", position), argument.used_as
            if ctype.kind == "image":  # no variable can hold one
                name, self._bounds[position] = operands.pointer(argument)
            elif ctype.points:
                text, bounds = operands.pointer(argument)
                self._bounds[position] = code("$c{}", position)
                self.declarations += [let(name, text), code("$Bounds $c{} = {};", position, bounds)]
            elif "event_t" in ctype.spelling:
                self.declarations.append(f"event_t {name} = {operands.value(argument)};")
            else:
                self.declarations.append(let(name, operands.value(argument)))
            self._names.append(name)

    def _with(self, *arguments: str) -> str:
        return f"{self._call.name}({', '.join(arguments)})"

    @property
    def _plain(self) -> str:
        return self._with(*self._names)

    def _element(self, position: int, index: str = "0") -> Reach:
        size = size_of(self._types[position].pointee)
        return Reach(self._bounds[position], self._names[position], index, stride=size, offset=0, size=size)

    def _either(self, inside: str, stray: str) -> str:
        """`stray` is an expression of the call's type."""
        if self._call.ctype.kind == "void":
            return f"if ({inside}) {self._plain}; else {stray};"
        return code("{} $r = {} ? {} : {}; $r;", typeof(self._plain), inside, self._plain, stray)

    def _skipped(self, notes: str) -> str:
        """Return what takes the place of a call that is not made."""
        result = self._call.ctype
        if result.kind == "void":
            return f"({{ {notes} }})"
        fill = ""
        if self._reports.detailed and result.category != BOOL:
            fill = code("$fill_all($s, &$v, sizeof $v, {});", lane_size(result))
        return code("({{ {} {} $v = 0; {} $v; }})", notes, typeof(self._plain), fill)

    def vector_access(self) -> str:
        """A stray one works on a private array in the elements' place."""
        name = _VECTOR_ACCESS.fullmatch(self._call.name)
        assert name is not None
        lanes, last = int(name["lanes"] or 1), len(self._names) - 1
        element = self._element(last, self._names[-2])
        step = 4 if name["aligned"] and lanes == 3 else lanes
        reach = element._replace(stride=step * element.size, size=lanes * element.size)
        if not self._reports.detailed:
            return self._either(reach.inside, self._skipped(code("$flag($s);")))
        type_ = "ushort" if name["half"] else typeof(f"*{self._names[-1]}")
        array = code("{} $v[{}] __attribute__((aligned(128)));", type_, step)
        call = self._with(*self._names[:-2], "0", code("(__private half *)$v" if name["half"] else "$v"))
        if name["verb"] == "load":
            read = self._reports.read_into(self._call, reach, code("$v"), element.size)
            return self._either(reach.inside, f"({{ {array} {read} {call}; }})")
        site = self._reports.site(self._call, writes=True)
        stray = code("({{ {} {}; $write($s, {}, {}, $v); }})", array, call, site, reach.arguments)
        return self._either(reach.inside, stray)

    def second_result(self) -> str:
        reach, call = self._element(len(self._names) - 1), self._with(*self._names[:-1], code("&$w"))
        write = self._reports.stray_write(self._call, reach, code("$w"))
        stray = code("({{ {} $w; {} {} $t; }})", typeof(f"*{self._names[-1]}"), let("$t", call), write)
        return self._either(reach.inside, stray)

    def atomic(self) -> str:
        reaches = [self._element(position) for position in self._bounds]
        notes = code("$flag($s);")
        if self._reports.detailed:
            site = self._reports.site(self._call, writes=not self._call.name.startswith("atomic_load"))
            template = "if (!{}) $stray($s, {}, {});"
            notes = " ".join(code(template, reach.inside, site, reach.address_arguments) for reach in reaches)
        return self._either(" && ".join(reach.inside for reach in reaches), self._skipped(notes))

    def copy(self) -> str:
        """All work-items of the group have the same arguments, so they agree. A stray copy has no elements."""
        count = code("$count")
        steps = ["1", "1"]  # of the target and of the source
        if "strided" in self._call.name:
            global_side = 0 if self._types[0].pointee.space == "global" else 1
            steps[global_side] = self._names[3]
        ends = [self._element(side, index) for side in (0, 1) for index in ("0", f"({count} - 1) * {steps[side]}")]
        inside = " && ".join([code("$is_modest($count)"), *(end.inside for end in ends)])
        stray = self._copied_by_hand(steps) if self._reports.detailed else code("$flag($s);")
        call = self._with(*self._names[:2], count, *self._names[3:])
        return f"size_t {count} = {self._names[2]}; if ({count} != 0 && !({inside})) {{ {stray} {count} = 0; }} {call};"

    def _copied_by_hand(self, steps: list[str]) -> str:
        target, source = (self._element(side, code("$k * {}", steps[side])) for side in (0, 1))
        loaded, stored = (f"{reach.pointer}[{reach.subscript}]" for reach in (source, target))
        read = self._reports.read_into(self._call, source, code("&$w"), lane_size(self._types[1].pointee))
        write = self._reports.stray_write(self._call, target, code("$w"))
        return code(_COPY_BY_HAND, typeof(loaded), source.inside, loaded, read, target.inside, stored, write)

    def image_access(self) -> str:
        """Drivers differ in what they do with a pixel outside the image, so a write may land on another."""
        image, coordinates = self._names[:2]
        extents, writes = _extents(self._types[0]), self._call.name.startswith("write")
        tests, notes = [], []
        for axis, extent in enumerate(extents):
            index = f"(long){coordinates}.s{axis}" if len(extents) > 1 else f"(long){coordinates}"
            length, array = f"get_image_{extent}({image})", code("{}.$array + {}", self._bounds[0], axis)
            test = f"(ulong){index} < {length}"
            tests.append(test)
            notes.append(f"if (!({test})) {self._reports.stray_index(self._call, array, index, length, writes=writes)}")
        if writes:
            notes.append(self._reports.harm())
        return self._either(" && ".join(tests), self._skipped(" ".join(notes)))
