"""Write vector forms of the functions that a merged kernel calls."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from halfweave.languages.prelude import Prelude
from halfweave.source.program import Program
from halfweave.source.text import Span
from halfweave.source.tree import SCALARS, Call, Declined, Term
from halfweave.transforms.wraps import Edits, closing_brace

from .lanes import Lanes
from .shapes import Shape
from .statements import Lines, VectorBody, indented


class _VectorForm(NamedTuple):
    name: str
    takes_vector: list[bool]  # for each parameter


class VectorHelpers:
    def __init__(self, program: Program, prelude: Prelude) -> None:
        self._program = program
        self._prelude = prelude
        # By the function's name, the width, and which arguments vary. None where there is no such form.
        self._forms: dict[tuple[str, int, tuple[bool, ...]], _VectorForm | None] = {}
        self._form_count = 0
        self._definitions: dict[Span, Lines] = defaultdict(list)  # by the brace that they follow

    def call(self, caller: Lanes, call: Term) -> str | None:
        """Return a call of a function's vector form, or None if each lane has to call the function itself."""
        if conversion := self._prelude.lanes.wide_conversion(call.name, caller.width):
            return f"{conversion}({caller.vector(call.parts[0])})"
        if self._program.frontend.is_cxx and not _is_plain_call(caller, call):
            return None
        varying = tuple(not caller.shapes.is_uniform(argument) for argument in call.parts)
        key = (call.name, caller.width, varying)
        if key not in self._forms:
            self._forms[key] = None
            with suppress(Declined):
                self._forms[key] = self._write_form(caller, call.name, varying)
        form = self._forms[key]
        if form is None:
            return None
        arguments = (
            caller.vector(argument) if is_vector else caller.scalar(argument)
            for argument, is_vector in zip(call.parts, form.takes_vector, strict=True)
        )
        return f"{form.name}({', '.join(arguments)})"

    def edits(self) -> Edits:
        """Return the edits that add the vector forms of the author's functions."""
        newline = self._program.text.newline
        return [(brace, [brace, newline.join(["", *lines])]) for brace, lines in self._definitions.items()]

    def _write_form(self, caller: Lanes, name: str, varying: tuple[bool, ...]) -> _VectorForm:
        prelude, function = self._prelude, caller.tree.function(name)
        assert function is not None and function.result in SCALARS
        lanes = Lanes(caller.tree, self._program.frontend, prelude, caller.width, self.call)
        for parameter, is_varying in zip(function.parameters, varying, strict=True):
            lanes.shapes.assign(parameter, Shape.VARYING if is_varying else Shape.UNIFORM)
        body = VectorBody(lanes).write(function)

        # A parameter that the function assigns to may have become a vector.
        takes_vector = [lanes.shapes.is_vector(parameter) for parameter in function.parameters]
        parameters = []
        for parameter, is_vector in zip(function.parameters, takes_vector, strict=True):
            scalar = parameter.ctype.lane_type
            type_ = lanes.type(scalar) if is_vector else prelude.builtin_type(scalar)
            parameters.append(f"{type_} {parameter.name}")
        self._form_count += 1
        new_name = f"{prelude.prefix}{name.removeprefix(prelude.prefix)}_x{lanes.width}_{self._form_count}"
        signature = prelude.function(f"{lanes.type(function.ctype.lane_type)} {new_name}({', '.join(parameters)})")
        self._define(name, signature, body)
        return _VectorForm(new_name, takes_vector)

    def _define(self, original: str, signature: str, body: Lines) -> None:
        definition = [signature, "{", *indented(body), "}"]
        if authors := self._program.functions_named.get(original):
            # Right behind the author's function, where its names and pragmas mean the same.
            if not self._program.frontend.is_cxx:  # where that may be in a namespace, and comes before all calls
                self._prelude.define(f"{signature};")
            self._definitions[closing_brace(authors[0].body)] += ["", *definition]
        else:
            self._prelude.define("\n".join(definition))


def _is_plain_call(caller: Lanes, call: Term) -> bool:
    """Whether a function with another name, right behind the one that is called, would be found in its place."""
    assert isinstance(call, Call) and call.callee is not None
    callee = call.callee
    is_only_declaration = (
        callee.is_definition and callee.first is None and not (callee.instance or callee.is_in_namespace)
    )
    has_all_arguments = len(call.arguments) == len(callee.parameters)
    return is_only_declaration and has_all_arguments and caller.tree.text(call.name_span, {}) == callee.name
