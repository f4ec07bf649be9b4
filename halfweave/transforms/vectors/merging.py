"""Give a kernel a body for whole vectors of work-items. Its own body stays, in a loop, for all the others."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from halfweave.campaign.plan import Plan
from halfweave.campaign.walk import Call
from halfweave.core.errors import InputError
from halfweave.core.formats import HALF
from halfweave.languages.prelude import Prelude
from halfweave.source.program import FunctionSummary, Opening, Program
from halfweave.source.text import Rope, Span, Spans
from halfweave.source.tree import Declined
from halfweave.transforms.wraps import Edits, closing_brace, opening_brace

from .constructs import check_constructs
from .helpers import VectorHelpers
from .independence import check_independence, never_read
from .lanes import Lanes
from .local_sizes import check_local_size
from .positions import Positions, StandIn
from .scalar_text import ScalarText
from .statements import Lines, VectorBody, indented

_COMMENT = """\
/* Each work-item does the work of @width, by Halfweave. Launch with global size 0 divided by @width,
   rounded up, and pass the undivided size as $items. */
"""
_CUDA_COMMENT = """\
/* Each thread does the work of @width, by Halfweave. Launch with gridDim.x divided by @width,
   rounded up, and pass the undivided gridDim.x * blockDim.x as $items. */
"""
_BEFORE_VECTOR_BODY = """\
const @position $first = @width * @global_id(0);
if ($first + @width <= $items) {"""
_SCALAR_LOOP = "for (@position $item = $first; $item < $first + @width && $item < $items; $item++) {"


class AssumedSize(NamedTuple):
    """What a merged kernel takes for its local size in dimension 0."""

    kernel: str
    name: str
    number: int | None  # unless it is an argument
    position: int | None  # of that argument


def _assumed_size(kernel: str, stand_in: StandIn) -> AssumedSize:
    if isinstance(stand_in.size, int):
        return AssumedSize(kernel, stand_in.name, stand_in.size, None)
    return AssumedSize(kernel, stand_in.name, None, stand_in.size.position)


def _has_huge_launch(plan: Plan, kernel: str) -> bool:
    calls = (action for action in plan.unrolled.actions if isinstance(action, Call)) if plan.unrolled else ()
    return any(call.kernel == kernel and call.global_[0] >= 2**32 for call in calls)


class Merger:
    """Merges the work-items of one program's kernels."""

    def __init__(self, program: Program, prelude: Prelude, scalar: Rope, plan: Plan | None) -> None:
        """`scalar` is the variant without vectors."""
        self.assumed_sizes: list[AssumedSize] = []  # of the kernels so far
        self._program = program
        self._plan = plan
        self._prelude = prelude
        self._prefix = prelude.prefix
        self._scalar = ScalarText(program, prelude.text(), scalar)
        self._helpers = VectorHelpers(program, prelude)
        self._start_over = f"goto {prelude.prefix}one_by_one;"
        self._returns = Spans(program.returns)
        self._signatures: dict[str, list[Opening]] = defaultdict(list)
        for signature in program.signatures:
            self._signatures[signature.function].append(signature)

    def edits(self, widths: Mapping[str, int]) -> tuple[Edits, Edits]:
        """Return the edits to make before the variant's own, around the kernels' bodies, and those to make after."""
        around: Edits = []
        inside: Edits = []
        if self._prelude.half_type and not self._program.frontend.is_cxx:
            self._prelude.type(HALF)  # the prelude's vectors need the extension before the author enables it
        for name, width in widths.items():
            try:
                vector_body = self.vector_body(name, width)
            except InputError as error:
                raise InputError(f"{name} cannot be vectorised: {error.cause}", error.place) from None
            kernel = self._program.kernels[name]
            around += self._around_scalar_body(kernel, width, vector_body)
            inside += [*self._in_scalar_body(kernel), *self._in_signatures(kernel, width)]
        return around + self._helpers.edits(), inside

    def vector_body(self, name: str, width: int) -> Lines:
        """Raises InputError, with the reason, if the kernel's work-items cannot be merged."""
        program = self._program
        place = program.text.place(program.kernels[name].body.start)
        if name in program.called:
            raise InputError("another function calls it", place)
        if program.kernels[name].shares_text:
            raise InputError("another instantiation of its template is launched too", place)
        if self._plan and self._prelude.lanes.position_type != "size_t" and _has_huge_launch(self._plan, name):
            raise InputError("it is launched with 2**32 threads or more in x", place)
        if program.doubts:
            raise InputError(program.doubts[0], place)
        if self._plan and name in self._plan.kernels_with_offset:
            raise InputError("it is launched with an `offset`", place)
        tree = self._scalar.tree
        kernel = tree.function(name)
        assert kernel is not None
        lanes = Lanes(tree, program.frontend, self._prelude, width, self._helpers.call)
        shared = self._plan.shared.get(name, ()) if self._plan else ()
        try:
            check_constructs(tree, program.frontend, kernel, self._prefix)
            positions = Positions(program.frontend, kernel)
            for stand_in in positions.stand_ins:
                check_local_size(self._plan, name, stand_in)
            lanes.shapes.never_wrapped = positions.unshifted
            streamed = never_read(kernel, shared) if lanes.count > lanes.width else ()
            lines = VectorBody(lanes, self._start_over, streamed).write(kernel)
            check_independence(tree, kernel, shared, lanes.shapes)
        except Declined as declined:
            raise InputError(str(declined), self._scalar.place(declined.offset)) from None
        self.assumed_sizes += dict.fromkeys(_assumed_size(name, stand_in) for stand_in in positions.stand_ins)
        return lines

    def _around_scalar_body(self, kernel: FunctionSummary, width: int, vector_body: Lines) -> Edits:
        comment = _CUDA_COMMENT if self._program.frontend.is_cxx else _COMMENT
        lines = [*self._lines_of(comment + _BEFORE_VECTOR_BODY, width), *indented([*vector_body, "return;"]), "}"]
        if any(self._start_over in line for line in vector_body):
            lines.append(f"{self._prefix}one_by_one:")
        lines += self._lines_of(_SCALAR_LOOP, width)
        label = f"{self._prefix}next:; " if self._returns.within(kernel.body) else ""
        newline = self._program.text.newline
        start, end = newline.join(["{", *indented(lines), ""]), newline.join(["", f"    {label}}}", "}"])
        opening, closing = opening_brace(kernel.body), closing_brace(kernel.body)
        return [(opening, [start, opening]), (closing, [closing, end])]

    def _lines_of(self, code: str, width: int) -> Lines:
        return (
            self._prelude.spell(code, width=width, position=self._prelude.lanes.position_type)
            .replace("$", self._prefix)
            .split("\n")
        )

    def _in_scalar_body(self, kernel: FunctionSummary) -> Edits:
        """The loop's counter takes the place of the position, and the next iteration that of a return."""
        frontend, prefix = self._program.frontend, self._prefix
        answers = {
            frontend.global_id: f"{prefix}item",
            frontend.global_size: f"(size_t){prefix}items",
            frontend.group_id: f"({self._prelude.lanes.position_type})0",
            frontend.local_id: f"{prefix}item",
        }
        function = self._program.tree.function(kernel.name)
        assert function is not None
        queries = (term for term in function.body.walk() if term.name in answers and term.asks(term.name))
        edits: Edits = [(query.span, [answers[query.name]]) for query in queries]
        return edits + [(keyword, [f"goto {prefix}next"]) for keyword in self._returns.within(kernel.body)]

    def _in_signatures(self, kernel: FunctionSummary, width: int) -> Edits:
        program = self._program
        last_parameter = self._prelude.spell(f"const @u64 {self._prefix}items)")
        edits: Edits = [
            (signature.closing, ["" if signature.empty else ", ", last_parameter])
            for signature in self._signatures[kernel.name]
        ]
        offset = program.declarations[kernel.result].offset
        name = Span(offset, offset + len(kernel.name))
        hint = self._prelude.lanes.hint(min(width, program.frontend.vector_lanes[-1]))
        return [*edits, (name, [hint, name])] if hint else edits
