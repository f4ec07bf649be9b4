"""Read the outline of a PTX module. A function's body is parsed only when it is asked for."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

from .bodies import parse_body
from .declarations import parse_variable
from .syntax import Body, Unsupported, Variable

_COMMENT_OR_STRING = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TOP_LEVEL = re.compile(
    r"""\s*(?:
        \.file\s+(?P<file_number>\d+)\s+"(?P<file>[^\n]*)"[^\n]*
      | \.(?:version|target|address_size)\b[^\n]*
      | \.section\b[^}]*\}
      | (?P<function>(?:\.(?:visible|extern|weak)\s+)*\.(?P<kind>entry|func))\s*
        (?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$]+)\s*(?:\((?P<parameters>[^)]*)\))?
        (?P<directives>[^{;]*)(?P<opening>[{;])
      | (?P<declaration>[^;]+);
    )""",
    re.VERBOSE,
)
_BRACE = re.compile(r"[{}]")


@dataclass
class Function:
    name: str
    is_kernel: bool
    results: list[Variable]
    parameters: list[Variable]
    directives: str  # such as `.maxntid 256, 1, 1`
    body_text: str
    span: tuple[int, int]  # of all of it, in `Module.text`

    @cached_property
    def body(self) -> Body:
        return parse_body(self.body_text)

    def block_directive(self, name: str) -> tuple[int, ...] | None:
        """The three sizes of `maxntid` or `reqntid`."""
        match = re.search(rf"\.{name}\s+([\d,\s]+)", self.directives)
        return (*map(int, match[1].split(",")), 1, 1)[:3] if match else None

    @property
    def most_threads(self) -> int | None:
        """In a block, if the kernel has launch bounds."""
        sizes = self.block_directive("maxntid") or self.block_directive("reqntid")
        return math.prod(sizes) if sizes else None


@dataclass
class Module:
    text: str  # with no comments
    variables: dict[str, Variable] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)  # those that it defines
    files: dict[int, str] = field(default_factory=dict)


def parse_module(ptx: str) -> Module:
    text = _COMMENT_OR_STRING.sub(lambda match: match[1] or "", ptx).rstrip("\0 \t\r\n")
    module, position = Module(text), 0
    while position < len(text):
        match = _TOP_LEVEL.match(text, position)
        if match is None:
            raise Unsupported(f"the syntax `{text[position:].strip()[:40]}`")
        position = match.end()
        if match["file_number"]:
            module.files[int(match["file_number"])] = match["file"]
        elif match["opening"] == "{":
            position = _after_closing_brace(text, position)
            module.functions[match["name"]] = _function(match, position)
        elif match["declaration"] and (variable := parse_variable(match["declaration"])):
            module.variables[variable.name] = variable
    return module


def _after_closing_brace(text: str, position: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, position):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.end()
    raise Unsupported("the end of a function")


def _function(heading: re.Match[str], end: int) -> Function:
    return Function(
        name=heading["name"],
        is_kernel=heading["kind"] == "entry",
        results=_parameters(heading["results"]),
        parameters=_parameters(heading["parameters"]),
        directives=heading["directives"].strip(),
        body_text=heading.string[heading.end() : end - 1],
        span=(heading.start("function"), end),
    )


def _parameters(text: str | None) -> list[Variable]:
    parameters = []
    for declaration in filter(str.strip, (text or "").split(",")):
        parameter = parse_variable(declaration)
        if parameter is None:
            raise Unsupported(f"the parameter `{declaration.strip()}`")
        parameters.append(parameter)
    return parameters
