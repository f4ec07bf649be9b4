"""Tell which of the kernel's own functions change nothing that their caller can see."""

from clang.cindex import TypeKind

from halfweave.languages.opencl import builtins

from .libclang import Cursor, Kind, walk
from .registry import Registry, space_of


class Purity:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._known: dict[Cursor, bool] = {}

    def of(self, function: Cursor) -> bool:
        definition = function.get_definition()
        if definition is None:
            return False
        if definition not in self._known:
            self._known[definition] = False  # in case it calls itself
            self._known[definition] = all(map(self._is_read_only, definition.get_arguments())) and all(
                map(self._is_harmless, walk(definition))
            )
        return self._known[definition]

    def _is_read_only(self, parameter: Cursor) -> bool:
        canonical, program = parameter.type.get_canonical(), self._registry.program
        type_ = self._registry.type_of(canonical)
        fields = [program.declarations[index] for index in program.fields_of(type_)]
        if type_.depth > 1 or any(field.type.depth and not field.array for field in fields):
            return False
        if not type_.depth:
            return True
        pointee = canonical.get_pointee() if canonical.kind == TypeKind.POINTER else canonical
        return bool(pointee.is_const_qualified()) or space_of(pointee) == "constant"

    def _is_harmless(self, cursor: Cursor) -> bool:
        kind = cursor.kind
        if kind == Kind.CALL_EXPR:
            callee = cursor.referenced
            own = callee is not None and callee.get_definition() is not None
            return self.of(callee) if own else builtins.repeatable(cursor.spelling)
        if kind == Kind.DECL_REF_EXPR:
            return space_of(cursor.type.get_canonical()) != "global"
        return bool(kind != Kind.ASM_STMT)
