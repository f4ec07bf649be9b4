"""Find the lines of a CUDA source's host code that a variant concerns.

That code needs headers that Clang is not given, so it is followed by its names: from each launch of a changed kernel
to the variables that are passed, and from a function's parameter on to its callers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from halfweave.languages.fitted import conversion_name
from halfweave.source.program import Program, Role, Type
from halfweave.source.text import Line, Text
from halfweave.transforms.woven import Woven

from .arguments import Argument
from .export import HostLine

MOST_LINES = 200
_LONGEST_LINE = 100
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|(?P<code>\w+|<<<|>>>|->|\S)""", re.DOTALL
)
_STEPS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_NO_VARIABLE = re.compile(r"const|float\d?|double\d?|\w+_cast|nullptr|NULL|std|thrust|\d.*")


class _Function(NamedTuple):
    """One of the host's. The numbers are those of tokens."""

    name: str
    parameters: list[list[int]]
    tokens: range


class _HostCode:
    """The tokens of what no launched kernel reaches."""

    def __init__(self, text: Text) -> None:
        found = [match for span in text.left_out for match in _TOKEN.finditer(text.expanded, *span) if match["code"]]
        self.words = [*(match["code"] for match in found), "", ""]
        self.offsets = [match.start() for match in found]
        self._places: dict[str, list[int]] = {}
        for position, word in enumerate(self.words):
            self._places.setdefault(word, []).append(position)
        self.functions = list(self._functions())

    def places_of(self, name: str) -> list[int]:
        return self._places.get(name, [])

    def function_at(self, position: int) -> _Function | None:
        return next((function for function in self.functions if position in function.tokens), None)

    def closing(self, opening: int) -> int:
        depth = 0
        for position in range(opening, len(self.offsets)):
            depth += _STEPS.get(self.words[position], 0)
            if depth == 0:
                return position
        return len(self.offsets)

    def arguments_after(self, name: int) -> list[list[int]]:
        """The tokens of each argument of a call or a launch, past any template's arguments and launch sizes."""
        position = name + 1
        while self.words[position] not in ("(", "<<<", ";", ""):
            position += 1
        if self.words[position] == "<<<":
            position = next((at + 1 for at in self.places_of(">>>") if at > position), position)
        if self.words[position] != "(":
            return []
        arguments: list[list[int]] = [[]]
        depth = 0
        for at in range(position + 1, self.closing(position)):
            depth += _STEPS.get(self.words[at], 0)
            if depth == 0 and self.words[at] == ",":
                arguments.append([])
            else:
                arguments[-1].append(at)
        return arguments

    def variable_in(self, argument: Sequence[int]) -> int | None:
        """The name that an argument starts from, as `x` in `(float *)x + n`, or the field `x` in `data.x`."""
        for at in argument:
            is_followed = self.words[at + 1] in ("(", "*", ">", ":")
            is_object = self.words[at + 1] in (".", "->") and self.words[at + 3] != "("
            word = self.words[at]
            if word.isidentifier() and not (is_followed or is_object or _NO_VARIABLE.fullmatch(word)):
                return at
        return None

    def _functions(self) -> Iterator[_Function]:
        position = 0
        while position < len(self.offsets):
            if self.words[position + 1] == "(" and self.words[position].isidentifier():
                body = self.closing(position + 1) + 1
                body += self.words[body] == "const"
                if self.words[body] == "{":
                    end = self.closing(body)
                    yield _Function(self.words[position], self.arguments_after(position), range(position, end + 1))
                    position = end
            position += 1


_host_code = lru_cache(maxsize=8)(_HostCode)


def host_lines(woven: Woven, arguments: Sequence[Argument]) -> list[HostLine]:
    """In the order of the text. `arguments` are those of all the campaign's kernels."""
    text = woven.program.text
    if not text.left_out:
        return []
    finder = _Finder(_host_code(text))
    for kernel, expression in woven.program.entry_points.items():
        changed = [argument for argument in arguments if argument.kernel == kernel and argument.changed]
        finder.note_kernel(expression, changed, has_vectors=kernel in woven.widths)
        if _reaches_a_change(woven, kernel):
            finder.note_other_instantiations(expression)
    for name, reason in _changed_names(woven):
        finder.note_all(finder.code.places_of(name), reason)

    reasons: dict[Line, dict[str, None]] = defaultdict(dict)
    for position, reason in sorted(finder.reasons.items()):
        reasons[text.line_at(finder.code.offsets[position])][reason] = None
    lines = []
    for (start, file, number), of_line in list(reasons.items())[:MOST_LINES]:
        written = text.expanded[start : start + 4 * _LONGEST_LINE].splitlines()[0].strip()
        shown = written if len(written) <= _LONGEST_LINE else written[: _LONGEST_LINE - 3] + "..."
        lines.append(HostLine(file=file, line=number, text=shown, reason="; ".join(of_line)))
    return lines


def _reaches_a_change(woven: Woven, function: str) -> bool:
    """Whether it, or what it calls, uses a declaration that has a new format."""
    return any(not woven.formats.keys().isdisjoint(callee.touches) for callee in woven.program.reached_from([function]))


def _changed_names(woven: Woven) -> Iterator[tuple[str, str]]:
    """Yield the names by which other code can reach something that has changed, each with what has."""
    program = woven.program
    set_by_launch = {index for indices in program.set_by_launch.values() for index in indices}
    for index, format_ in woven.formats.items():
        declaration = program.declarations[index]
        if site := woven.fitted.get(index):
            encoder, decoder = (conversion_name(woven.prefix, site, source) for source in (site.declared, None))
            format_ += f", so write it through {encoder} and read it through {decoder}"
        if declaration.role is Role.FIELD:
            change = f"the field {declaration.name} of {declaration.owner} is now {format_}"
            yield from ((name, change) for name in _holders_of(program, index))
        elif declaration.owner is None or index in set_by_launch:
            yield declaration.name, f"{declaration.name} is now {format_}"
    for function in program.functions:
        if not function.kernel and _reaches_a_change(woven, function.name):
            name = (program.declarations[function.result].written_owner or "").rpartition("::")[2]
            yield name, f"{name} now computes in other formats"


def _holders_of(program: Program, field: int) -> Iterator[str]:
    """Yield the names of the structs that have a field at any depth, and of the variables at file scope that do."""
    for number, record in enumerate(program.records):
        if field in program.fields_of(Type("struct", record=number)):
            yield record.name
    for declaration in program.declarations:
        if declaration.owner is None and field in program.fields_of(declaration.type):
            yield declaration.name


class _Finder:
    def __init__(self, code: _HostCode) -> None:
        self.code = code
        self.reasons: dict[int, str] = {}  # by token
        self._followed: set[tuple[str, int]] = set()

    def note_all(self, positions: Sequence[int], reason: str) -> None:
        for position in positions:
            self.reasons.setdefault(position, reason)

    def note_kernel(self, expression: str, changed: Sequence[Argument], *, has_vectors: bool) -> None:
        qualified, _, template_arguments = expression.partition("<")
        name = qualified.rpartition("::")[2]
        needs = ["its grid and its added argument"] if has_vectors else []
        needs += ["the bytes of shared memory" for argument in changed if argument.old.kind == "local"]
        if passed := [argument for argument in changed if argument.old.is_argument]:
            needs.append(f"the type of {', '.join(argument.old.name for argument in passed)}")
        for position in self.code.places_of(name) if needs else ():
            is_deduced = template_arguments and self.code.words[position + 1] != "<"
            advice = f"; write it as {expression}" if is_deduced else ""
            self.reasons[position] = f"{name} has changed: {', and '.join(needs)}{advice}"
        for argument in passed:
            if argument.old.kind == "buffer":
                element = argument.new.layout
                held = f"a changed {element.name}" if element.is_struct else element.name
                before = f"{argument.old.layout.name}, of {argument.old.layout.size}"
                self._follow(name, argument.position, f"{held}, of {element.size} bytes (it was {before})")

    def note_other_instantiations(self, expression: str) -> None:
        qualified, bracket, arguments = expression.partition("<")
        wanted = re.findall(r"\w+|\S", bracket + arguments)
        for position in self.code.places_of(qualified.rpartition("::")[2]) if bracket else ():
            if self.code.words[position + 1 : position + 1 + len(wanted)] != wanted:
                self.reasons.setdefault(position, f"the template has changed, and is now correct only for {expression}")

    def _follow(self, callee: str, position: int, holds: str) -> None:
        """Note each use of what a function's callers pass it at this position."""
        if (callee, position) in self._followed:
            return
        self._followed.add((callee, position))
        code = self.code
        for call in code.places_of(callee):
            caller, arguments = code.function_at(call), code.arguments_after(call)
            if caller is None or caller.tokens.start == call or position >= len(arguments):
                continue
            variable = code.variable_in(arguments[position])
            if variable is None:
                continue
            name, uses = code.words[variable], code.places_of(code.words[variable])
            is_shared = code.words[variable - 1] in (".", "->") or any(code.function_at(use) is None for use in uses)
            self.note_all(
                [use for use in uses if is_shared or use in caller.tokens], f"each element of {name} becomes {holds}"
            )
            for number, parameter in enumerate(caller.parameters):
                if name in (code.words[at] for at in parameter):
                    self._follow(caller.name, number, holds)
