"""Find the words that give declarations their types, so that a variant can change them."""

from collections.abc import Sequence

from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.source.program import Group, Role, Specifier, Type, Typedef
from halfweave.source.text import Span
from halfweave.source.tree import Declared

from .aliases import Aliases
from .declarators import Declarator, is_deduced, type_name_in, written_depth
from .registry import Registry


class Specifiers:
    def __init__(self, registry: Registry, aliases: Aliases) -> None:
        self._registry = registry
        self._aliases = aliases
        self._tokens = registry.program.tree.tokens
        self._typedefs: dict[Declared | None, Typedef | None] = {}  # None: it cannot have a twin

    def add_group(self, declarators: Sequence[Declarator], indices: Sequence[int], *, separable: bool = True) -> bool:
        """Record one declaration statement. Return False if its type is written in a way that cannot change."""
        program, first = self._registry.program, declarators[0]
        declaration = program.declarations[indices[0]]
        if declaration.as_bytes or not declaration.type.has_format:
            return True
        if program.frontend.is_cxx and is_deduced(first, self._tokens) and declaration.role is Role.VARIABLE:
            for index in indices:
                self._registry.note_deduced(index)
            self._aliases.join(indices)
            return True
        specifier = self._specifier(first, declaration.type)
        if specifier is None:
            for index in indices:
                self._registry.pin(index, "its type is not written as a name", first.span.start)
            return False
        shared, commas = self._shared(first, specifier), self._commas(declarators)
        if not separable or shared is None or commas is None:
            self._aliases.join(indices)
            commas = ()
        program.groups.append(Group(specifier, shared or specifier.span, tuple(indices), commas))
        return True

    def add_typedefs(self, typedefs: Sequence[Declared]) -> None:
        """Record those typedefs of one statement that say more than an element type."""
        for position, typedef in enumerate(typedefs):
            ctype = typedef.ctype
            says_more = ctype.points or ctype.is_reference or ctype.is_const or ctype.is_volatile or ctype.names_space
            if self._registry.type_of(ctype).has_format and says_more:
                self._typedefs[typedef] = self._typedef(typedefs, position)

    def _typedef(self, typedefs: Sequence[Declared], position: int) -> Typedef | None:
        declarators = [Declarator.of(typedef) for typedef in typedefs]
        specifier = self._specifier(declarators[0], self._registry.type_of(typedefs[0].ctype))
        is_alias = self._tokens.code[self._tokens.index(typedefs[0].span.start)].text == "using"
        if specifier is None or is_alias:
            return None
        shared, commas = self._shared(declarators[0], specifier), self._commas(declarators)
        semicolon = self._tokens.find((";",), declarators[0].span.start)
        if shared is None or commas is None or semicolon is None:
            return None
        edges = [Span(shared.end, shared.end), *commas, semicolon.span]
        declarator = Span(edges[position].end, edges[position + 1].start)
        return Typedef(specifier, shared, declarator, typedefs[position].name_span, semicolon.span)

    def _specifier(self, declarator: Declarator, type_: Type) -> Specifier | None:
        if self._registry.program.frontend.is_cxx:
            return self._cxx_specifier(declarator, type_)
        tokens = self._tokens.within(declarator.span.start, declarator.type_end)
        if any(token.text.strip("_") in ("typeof", "auto_type", "Atomic") for token in tokens):
            return None
        for name in declarator.type_names:
            if name.span.start >= declarator.type_end:
                continue
            named = self._registry.type_of(name.ctype)
            if named.has_format:
                typedef = self._typedefs.get(name.declared)
                lacks_twin = typedef is None and name.declared in self._typedefs
                return None if lacks_twin else Specifier(name.span, named.lanes, typedef)
        # It is the last keyword, since an earlier one belongs to an attribute.
        keywords = [token for token in tokens if token.text in (HALF, FLOAT, DOUBLE)]
        return Specifier(keywords[-1].span, 1) if keywords else None

    def _cxx_specifier(self, declarator: Declarator, type_: Type) -> Specifier | None:
        """In an instantiation, Clang shows no name where a template's parameter stands for the type."""
        span = type_name_in(declarator, self._tokens)
        if span is None or any(token.text == "&&" for token in self._tokens.within(span.end, declarator.type_end)):
            return None
        named = next((name.declared for name in declarator.type_names if name.span.end == span.end), None)
        if named in self._typedefs:
            typedef, is_qualified = self._typedefs[named], len(self._tokens.within(*span)) > 1
            return None if typedef is None or is_qualified else Specifier(span, type_.lanes, typedef)
        # A parameter of a template may stand for a pointer.
        return Specifier(span, type_.lanes) if written_depth(declarator, span, self._tokens) == type_.depth else None

    def _shared(self, first: Declarator, specifier: Specifier) -> Span | None:
        """Return all that precedes the first declarator, which a split has to repeat."""
        for token in self._tokens.within(specifier.span.end, first.offset):
            if token.text in ("__attribute__", "__align__", "alignas"):
                return None
            if token.text in ("*", "(", "&", "&&"):
                return Span(first.span.start, token.span.start)
        return Span(first.span.start, first.offset)

    def _commas(self, declarators: Sequence[Declarator]) -> tuple[Span, ...] | None:
        """Each comma's span reaches to the next declarator, so it holds the comments in between."""
        commas = []
        for declarator in declarators[:-1]:
            comma = self._tokens.find((",", ";"), self._tokens.closed(declarator.span).end)
            if comma is None or comma.text != ",":
                return None
            following = self._tokens.at(comma.span.end)
            commas.append(Span(comma.span.start, following.span.start if following else comma.span.end))
        return tuple(commas)
