"""Rewrite declarations so that they have a variant's formats."""

from collections import defaultdict
from itertools import chain, pairwise
from typing import NamedTuple

from halfweave.languages.fitted_types import FittedSite
from halfweave.source.program import FunctionSummary, Group, Specifier, Typedef
from halfweave.source.text import Rope, Span, splice
from halfweave.transforms.values import Value
from halfweave.transforms.weaving import Weaving
from halfweave.transforms.wraps import Edits, opening_brace

from .conversions import Converter


class _NewType(NamedTuple):
    format: str
    fitted: FittedSite | None


class DeclarationRewriter:
    def __init__(self, weaving: Weaving) -> None:
        self._program = weaving.program
        self._text = weaving.program.text
        self._retyped = weaving.retyped
        self._passed_as = weaving.passed_as
        self._fitted = weaving.fitted
        self._prelude = weaving.prelude
        self._converter = Converter(self._text, self._prelude)
        self._edits: Edits = []
        self._new_typedefs: dict[Span, dict[str, Rope]] = defaultdict(dict)  # by the semicolon before them, and by name

    def edits(self) -> Edits:
        for group in self._program.groups:
            if any(index in self._retyped for index in group.declarations):
                self._rewrite_group(group)
        for kernel in self._program.kernels.values():
            self._convert_arguments(kernel)
        for semicolon, typedefs in self._new_typedefs.items():
            self._edits.append((semicolon, [semicolon, *chain.from_iterable(typedefs.values())]))
        return self._edits

    def _new_type(self, index: int) -> _NewType | None:
        """Return the type that a declaration is written with, unless that is its declared type."""
        format_ = self._passed_as.get(index) or self._retyped.get(index)
        if format_ is None or format_ == self._program.declarations[index].type.base:
            return None
        return _NewType(format_, self._fitted.get(index))

    def _rewrite_group(self, group: Group) -> None:
        types = [self._new_type(index) for index in group.declarations]
        self._edits.append((group.specifier.span, self._type(group.specifier, types[0])))
        for comma, (before, after) in zip(group.commas, pairwise(types), strict=False):
            if after != before:
                self._split(group, comma, after)

    def _split(self, group: Group, comma: Span, new: _NewType | None) -> None:
        """End the statement at a comma, and start another."""
        specifier, text = group.specifier, self._text
        shared = Span(group.shared.start, group.shared.start + len(text[group.shared].rstrip()))
        start = splice(shared, [(specifier.span, self._type(specifier, new))])
        between = text[comma].rstrip()
        if "#" in between:  # the next declarator may stand in a branch that the preprocessor drops
            self._edits.append((Span(comma.start, comma.start + 1), ["; ", *start]))
            return
        comments = Span(comma.start + 1, comma.start + len(between))
        separator = text.line_break_at(group.shared.start) if "\n" in text[comma][len(between) :] else " "
        self._edits.append((comma, [";", comments, separator, *start, " "]))

    def _type(self, specifier: Specifier, new: _NewType | None) -> Rope:
        if new is None:
            return [specifier.span]
        if specifier.typedef is None:
            return [self._prelude.type(new.format, specifier.lanes, new.fitted)]
        return [self._copy_of_typedef(specifier.typedef, new)]

    def _copy_of_typedef(self, typedef: Typedef, new: _NewType) -> str:
        """Add a typedef like this one right after it, with another element type, and return its name."""
        name = f"{self._prelude.prefix}{self._text[typedef.name]}_{new.format}"
        if new.fitted:
            name += f"_{new.fitted.identifier}"
        shared = splice(typedef.shared, [(typedef.specifier.span, self._type(typedef.specifier, new))])
        declarator = splice(typedef.declarator, [(typedef.name, [name])])
        line_break = self._text.line_break_at(typedef.shared.start)
        self._new_typedefs[typedef.semicolon][name] = [line_break, *shared, *declarator, ";"]
        return name

    def _convert_arguments(self, kernel: FunctionSummary) -> None:
        """Give each parameter that arrives in another format a new name, and its old one to a variable."""
        parameters = [index for index in kernel.parameters if index in self._passed_as]
        if not parameters:
            return
        brace, inside = opening_brace(kernel.body), self._text[kernel.body][1:]
        first_statement = brace.end + len(inside) - len(inside.lstrip())
        line_break = self._text.line_break_at(first_statement)
        variables: Rope = []
        for index in parameters:
            declaration, format_ = self._program.declarations[index], self._retyped[index]
            argument, lanes = f"{self._prelude.prefix}{declaration.name}_in", declaration.type.lanes
            value = self._converter.convert(Value([argument], self._passed_as[index], lanes), format_)
            const = "const " if declaration.const else ""
            type_ = self._prelude.type(format_, lanes)
            variables += [line_break, f"{const}{type_} {declaration.name} = ", *value.rope, ";"]
            self._edits.append((Span(declaration.offset, declaration.offset + len(declaration.name)), [argument]))
        self._edits.append((brace, [brace, *variables]))
