"""Rewrite declarations so that they have a variant's formats."""

from collections.abc import Mapping

from halfweave.languages.opencl.prelude import Prelude
from halfweave.source.text import Rope, Span, splice
from halfweave.source.tree import Function, Group, Program, Specifier, Typedef

from .values import Converter, Value


class Retyper:
    def __init__(
        self, program: Program, retyped: Mapping[int, str], passed_as: Mapping[int, str], prelude: Prelude
    ) -> None:
        self._program = program
        self._text = program.text
        self._retyped = retyped
        self._passed_as = passed_as
        self._prelude = prelude
        self._edits: list[tuple[Span, Rope]] = []
        self._twins: dict[Span, dict[str, Rope]] = {}

    def edits(self) -> list[tuple[Span, Rope]]:
        for group in self._program.groups:
            if any(index in self._retyped for index in group.declarations):
                self._group(group)
        for kernel in self._program.kernels.values():
            self._narrow_inside(kernel)
        for semicolon, twins in self._twins.items():
            self._edits.append((semicolon, [semicolon, *(piece for twin in twins.values() for piece in twin)]))
        return self._edits

    def _written_format(self, index: int) -> str | None:
        """The format that a declaration is written with, unless that is its declared type."""
        format_ = self._passed_as.get(index) or self._retyped.get(index)
        return None if format_ == self._program.declarations[index].type.base else format_

    def _group(self, group: Group) -> None:
        specifier = group.specifier
        formats = [self._written_format(index) for index in group.declarations]
        self._edits.append((specifier.span, self._type(specifier, formats[0])))
        for comma, before, format_ in zip(group.commas, formats, formats[1:], strict=False):
            if format_ != before:
                self._split(group, comma, format_)

    def _split(self, group: Group, comma: Span, format_: str | None) -> None:
        """End the statement at a comma, and start another."""
        specifier, text = group.specifier, self._text
        shared = Span(group.shared.start, group.shared.start + len(text[group.shared].rstrip()))
        start = splice(shared, [(specifier.span, self._type(specifier, format_))])
        between = text[comma].rstrip()
        if "#" in between:  # the next declarator may stand in a branch that the preprocessor drops
            self._edits.append((Span(comma.start, comma.start + 1), ["; ", *start]))
            return
        comments = Span(comma.start + 1, comma.start + len(between))
        separator = text.line_break_at(group.shared.start) if "\n" in text[comma][len(between) :] else " "
        self._edits.append((comma, [";", comments, separator, *start, " "]))

    def _type(self, specifier: Specifier, format_: str | None) -> Rope:
        if format_ is None:
            return [specifier.span]
        if specifier.typedef is None:
            return [self._prelude.type(format_, specifier.lanes)]
        return [self._twin(specifier.typedef, format_)]

    def _twin(self, typedef: Typedef, format_: str) -> str:
        """A typedef like this one with another element type, placed right after it."""
        name = f"{self._prelude.prefix}{self._text[typedef.name]}_{format_}"
        shared = splice(typedef.shared, [(typedef.specifier.span, self._type(typedef.specifier, format_))])
        declarator = splice(typedef.declarator, [(typedef.name, [name])])
        line_break = self._text.line_break_at(typedef.shared.start)
        self._twins.setdefault(typedef.semicolon, {})[name] = [line_break, *shared, *declarator, ";"]
        return name

    def _narrow_inside(self, kernel: Function) -> None:
        """Give a parameter that arrives in another format a new name, and its old one to a variable."""
        converter = Converter(self._text, self._prelude)
        brace = Span(kernel.body.start, kernel.body.start + 1)
        inside = self._text[kernel.body][1:]
        first_statement = brace.end + len(inside) - len(inside.lstrip())
        lines: Rope = []
        for index in kernel.parameters:
            if index in self._passed_as:
                declaration, format_ = self._program.declarations[index], self._retyped[index]
                argument, lanes = self._prelude.prefix + declaration.name + "_in", declaration.type.lanes
                name = Span(declaration.offset, declaration.offset + len(declaration.name))
                value = converter.convert(Value([argument], self._passed_as[index], lanes), format_)
                type_ = "const " * declaration.const + self._prelude.type(format_, lanes)
                lines += [
                    self._text.line_break_at(first_statement),
                    f"{type_} {declaration.name} = ",
                    *value.rope,
                    ";",
                ]
                self._edits.append((name, [argument]))
        if lines:
            self._edits.append((brace, [brace, *lines]))
