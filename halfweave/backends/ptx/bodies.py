"""Parse a function's body, and give the names in its inner scopes a suffix, so that those scopes can go."""

import re
from collections import ChainMap

from .declarations import parse_registers, parse_variable
from .syntax import Body, Instruction, Label, Place, Statement, Unsupported, split_operands

_STATEMENT = re.compile(
    r"""\s*(?:
        \.loc\s(?P<location>[^\n]*)
      | (?P<brace>[{}])
      | (?P<list_name>[\w$]+)\s*:\s*\.(?P<list_kind>branchtargets|calltargets|callprototype)(?P<list>[^;]*);
      | (?P<label>[%\w$]+)\s*:(?!:)
      | (?P<directive>\.[^;]*);
      | (?P<instruction>[^;]*);
    )""",
    re.VERBOSE,
)
_INSTRUCTION = re.compile(r"(?:@\s*(!?)\s*([%\w$]+)\s+)?([\w.:]+)(.*)", re.DOTALL)
_POSITION = re.compile(r"(?:^|inlined_at)\s*(\d+)\s+(\d+)\s+(\d+)")


def parse_body(text: str) -> Body:
    return _BodyParser().parse(text)


def parse_instruction(text: str, places: tuple[Place, ...] = ()) -> Instruction:
    match = _INSTRUCTION.fullmatch(text.strip().removesuffix(";"))
    if match is None:
        raise Unsupported(f"the syntax `{text.strip()}`")
    negation, guard, name, operands = match.groups()
    opcode, *modifiers = name.split(".")
    return Instruction(opcode, tuple(modifiers), split_operands(operands), guard and negation + guard, places)


class _BodyParser:
    def __init__(self) -> None:
        self._body = Body()
        self._scope: ChainMap[str, str] = ChainMap()  # the new names
        self._scopes_opened = 0
        self._statements: list[tuple[Statement, ChainMap[str, str]]] = []
        self._branch_targets: dict[str, str] = {}
        self._places: tuple[Place, ...] = ()
        self._places_at: dict[tuple[str, ...], tuple[Place, ...]] = {}  # by file, line and column

    def parse(self, text: str) -> Body:
        for match in _STATEMENT.finditer(text):
            self._read(match)
        # Only now are all labels known.
        self._body.statements = [self._resolved(statement, scope) for statement, scope in self._statements]
        return self._body

    def _read(self, match: re.Match[str]) -> None:
        if match["instruction"]:
            self._statements.append((parse_instruction(match["instruction"], self._places), self._scope))
        elif match["location"]:
            self._move_to(match["location"])
        elif match["label"]:
            self._statements.append((Label(self._declare(match["label"])), self._scope))
        elif match["directive"]:
            self._read_directive(match["directive"])
        elif match["brace"] == "{":
            self._scopes_opened += 1
            self._scope = self._scope.new_child()
        elif match["brace"] == "}":
            self._scope = self._scope.parents
        elif match["list_kind"] == "branchtargets":
            self._branch_targets[match["list_name"]] = "{" + ",".join(split_operands(match["list"])) + "}"

    def _read_directive(self, text: str) -> None:
        if text.startswith(".reg"):
            for name, type_ in parse_registers(text).items():
                self._body.registers[self._declare(name)] = type_
        elif variable := parse_variable(text):
            name = self._declare(variable.name)
            self._body.variables[name] = variable._replace(name=name)
        elif not text.startswith(".pragma"):
            raise Unsupported(f"the directive `{text}`")

    def _declare(self, name: str) -> str:
        if len(self._scope.maps) == 1:
            return name
        self._scope[name] = f"{name}$s{self._scopes_opened}"
        return self._scope[name]

    def _move_to(self, location: str) -> None:
        position, *caller = _POSITION.findall(location)
        place = Place(int(position[0]), int(position[1]))
        if place.line == 0:  # code that the compiler has merged from several lines
            return
        callers: tuple[Place, ...] = ()
        if caller:
            callers = self._places_at.get(caller[0], (Place(int(caller[0][0]), int(caller[0][1])),))
        self._places = self._places_at[position] = (place, *callers)

    def _resolved(self, statement: Statement, scope: ChainMap[str, str]) -> Statement:
        """A jump through a table gets its labels as its operand."""
        if isinstance(statement, Label):
            return statement
        if statement.opcode == "brx":
            statement = statement.renamed(self._branch_targets)
        return statement.renamed(scope) if len(scope.maps) > 1 else statement
