"""Which of a campaign's kernels can be protected, and as what product."""

import ast
from collections.abc import Sequence

from halfweave.campaign.plan import Plan
from halfweave.core.errors import InputError
from halfweave.source.dependence import Held
from halfweave.source.dependence.control_flow import Routine
from halfweave.source.program import Declaration
from halfweave.transforms.kernels import ParsedKernels
from halfweave.transforms.weaving import Weaving

from .formulas import Product, is_matrix, product_of
from .program import ChecksumProgram
from .rounding import roundings_of


class Products:
    def __init__(self, kernels: ParsedKernels) -> None:
        self._kernels = kernels
        self._programs = {name: program for program in kernels.sources.programs for name in program.kernels}

    def guess(self, kernel: str) -> str | None:
        """Guess the formula of a kernel with a loop, three buffers and no floating-point scalars. A run checks it."""
        parameters = self._parameters(kernel)
        matrices = [position for position, parameter in enumerate(parameters) if is_matrix(parameter)]
        has_scalars = any(parameter.type.floating for parameter in parameters)
        if len(matrices) != 3 or has_scalars or not self._programs[kernel].loops:
            return None
        operators = {position: self._operators_that_store(kernel, position) for position in matrices}
        written = [position for position in matrices if operators[position] is not None]
        if len(written) != 1:
            return None
        c = written[0]
        a, b = (parameters[position].name for position in matrices if position != c)
        assignment = "+=" if operators[c] == {"+="} else "="
        return f"{parameters[c].name} {assignment} {a} @ {b}"

    def checked(self, kernel: str, formula: str) -> str:
        """Return the formula in its usual spelling, if it fits the kernel and every launch of it."""
        self._product(kernel, formula)
        return ast.unparse(ast.parse(formula.strip()))

    def checksum_program(self, kernel: str, formula: str, weaving: Weaving) -> ChecksumProgram:
        product, routine = self._product(kernel, formula), self._routine(kernel)
        declarations = self._programs[kernel].kernels[kernel].parameters
        a, b, c = (weaving.format_of(declarations[position]) for position in product.positions)
        return ChecksumProgram(
            kernel=kernel,
            formula=formula,
            product=product,
            names=tuple(parameter.name for parameter in self._parameters(kernel)),
            formats=(a, b, c),
            roundings=roundings_of(routine, product, weaving),
            capabilities=weaving.capabilities,
            language=self._kernels.language,
        )

    def _product(self, kernel: str, formula: str) -> Product:
        product, plan = product_of(formula, self._parameters(kernel)), self._kernels.plan
        if plan:
            for launch in plan.launches:
                if launch.kernel == kernel and launch.offset:
                    raise InputError(
                        "checksums hold for a whole product, and this launch has an `offset`", launch.place
                    )
                if launch.kernel == kernel:
                    sizes_of(product, plan, launch.arguments)  # raises if they do not fit
        return product

    def _parameters(self, kernel: str) -> list[Declaration]:
        sources = self._kernels.sources
        return [sources.declarations[index] for index in sources.kernels[kernel].parameters]

    def _routine(self, kernel: str) -> Routine:
        return self._kernels.dependence.routines[self._programs[kernel].number, kernel]

    def _operators_that_store(self, kernel: str, position: int) -> set[str] | None:
        """Return the operators of a kernel's assignments to a buffer, or None if nothing in it stores there."""
        dependence, routine = self._kernels.dependence, self._routine(kernel)
        memory = dependence.aliases(Held(routine.function.parameters[position]))
        targets = {target.span for _, target in dependence.stores_into(memory, only=routine)}
        if not targets:
            return None
        assignments = (term for term in routine.function.body.walk() if term.kind == "assignment")
        return {term.name for term in assignments if term.parts[0].bare.span in targets}


def sizes_of(product: Product, plan: Plan, arguments: Sequence[object]) -> tuple[int, int, int]:
    """Return m, n and k, from the shapes of a launch's buffers."""
    a, b, c = (str(arguments[position]) for position in product.positions)
    if c in (a, b):
        raise InputError(f"the buffer '{c}' is both an operand and the result")
    m, k = _matrix_shape(plan, a, transposed=product.a.transposed)
    inner, n = _matrix_shape(plan, b, transposed=product.b.transposed)
    rows, columns = _matrix_shape(plan, c, transposed=False)
    if inner != k or (rows, columns) != (m, n):
        raise InputError(f"{m} × {k} times {inner} × {n} does not give {rows} × {columns}; is a `.T` missing?")
    return m, n, k


def _matrix_shape(plan: Plan, buffer: str, *, transposed: bool) -> tuple[int, int]:
    if len(plan.shapes[buffer]) != 2:
        raise InputError(f"the buffer '{buffer}' needs shape = [ROWS, COLUMNS], as it lies in memory")
    rows, elements = plan.shapes[buffer]
    columns = elements * plan.inputs[buffer].layout.leaves[0].lanes
    return (columns, rows) if transposed else (rows, columns)
