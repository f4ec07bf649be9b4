"""Which of a campaign's kernels can be protected, and as what product."""

import ast
from collections.abc import Sequence

from halfweave.campaign.plan import Plan
from halfweave.core.errors import InputError
from halfweave.source.dependence import Held
from halfweave.source.tree import Declaration
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.weaving import Weaving

from .formulas import Product, is_matrix, product_of
from .guards import Guard
from .rounding import roundings_of


class Products:
    def __init__(self, kernels: ParsedKernels) -> None:
        self._kernels, self._sources, self._plan = kernels, kernels.sources, kernels.plan
        self._programs = {name: program for program in kernels.sources.programs for name in program.kernels}

    def _parameters(self, kernel: str) -> list[Declaration]:
        return [self._sources.declarations[index] for index in self._sources.kernels[kernel].parameters]

    def guess(self, kernel: str) -> str | None:
        """For a kernel with a loop, three buffers and no floating-point scalars. A run shows whether it is right."""
        parameters, program = self._parameters(kernel), self._programs[kernel]
        matrices = [at for at, one in enumerate(parameters) if is_matrix(one)]
        if len(matrices) != 3 or not program.loops or any(one.type.floating for one in parameters):
            return None
        dependence = self._kernels.dependence
        routine = dependence.routines[program.number, kernel]
        memory = {at: dependence.aliases(Held(routine.function.parameters[at])) for at in matrices}
        written = [at for at in matrices if any(dependence.stores_into(memory[at], only=routine))]
        if len(written) != 1:
            return None
        c = written[0]
        targets = {target.span for _, target in dependence.stores_into(memory[c], only=routine)}
        stores = (term for term in routine.function.body.walk() if term.kind == "assignment")
        adds = {term.name for term in stores if term.parts[0].bare.span in targets} == {"+="}
        a, b = (parameters[at].name for at in matrices if at != c)
        return f"{parameters[c].name} {'+' * adds}= {a} @ {b}"

    def checked(self, kernel: str, formula: str) -> str:
        """The formula in its usual spelling, if it fits the kernel and every launch of it."""
        product = product_of(formula, self._parameters(kernel))
        if self._plan:
            for launch in (one for one in self._plan.launches if one.kernel == kernel):
                sizes_of(product, self._plan, launch.arguments)
        return ast.unparse(ast.parse(formula.strip()))

    def guard(self, kernel: str, formula: str, weaving: Weaving) -> Guard:
        program, parameters, dependence = self._programs[kernel], self._parameters(kernel), self._kernels.dependence
        product = product_of(self.checked(kernel, formula), parameters)
        indices = program.kernels[kernel].parameters
        a, b, c = (
            weaving.formats.get(indices[position]) or parameters[position].type.base
            for position in (product.a.position, product.b.position, product.c)
        )
        routine = dependence.routines[program.number, kernel]
        body = routine.function.body.span
        sums = {sum_: format_ for sum_, format_ in weaving.private_sums.items() if body.holds(sum_.opening)}
        roundings = roundings_of(dependence, routine, product, weaving.formats, sums, weaving.variant.arithmetic)
        names = tuple(parameter.name for parameter in parameters)
        return Guard(kernel, formula, product, names, (a, b, c), roundings, weaving.capabilities)


def sizes_of(product: Product, plan: Plan, arguments: Sequence[object]) -> tuple[int, int, int]:
    """m, n and k, from the shapes of a launch's buffers."""
    names = [str(arguments[at]) for at in (product.a.position, product.b.position, product.c)]
    if names[2] in names[:2]:
        raise InputError(f"the buffer '{names[2]}' is both an operand and the result")
    shapes = []
    for name, transposed in zip(names, (product.a.transposed, product.b.transposed, False), strict=True):
        if len(plan.shapes[name]) != 2:
            raise InputError(f"the buffer '{name}' needs shape = [ROWS, COLUMNS], as it lies in memory")
        rows, columns = plan.shapes[name]
        shapes.append((rows, columns * plan.inputs[name].layout.leaves[0].lanes)[:: -1 if transposed else 1])
    (m, k), (inner, n), result = shapes
    if inner != k or result != (m, n):
        raise InputError(f"{m} × {k} times {inner} × {n} does not give {result[0]} × {result[1]}; is a `.T` missing?")
    return m, n, k
