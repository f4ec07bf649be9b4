"""Give one source file a variant's formats. Every variant goes through this step."""

from halfweave.core.errors import InputError
from halfweave.source.directives import directive_edits
from halfweave.source.program import Program
from halfweave.source.text import Rope, Span, Spans
from halfweave.transforms.weaving import Weaving
from halfweave.transforms.wraps import Edits

from .declarations import DeclarationRewriter
from .expressions import ExpressionRewriter


def change_formats(weaving: Weaving) -> None:
    """Rewrite the retyped declarations, and each statement that uses one or has a call with a new form."""
    program, rewriter = weaving.program, ExpressionRewriter(weaving)
    changed = {*weaving.retyped, *(sum_.home for sum_ in weaving.private_sums)}
    changed_calls = Spans(weaving.call_forms)
    expressions: Edits = []
    for statement in program.statements:
        span = statement.use.node.span
        if not changed.isdisjoint(statement.touches) or changed_calls.within(span):
            expressions.append((span, rewriter.use(statement.use)))
    weaving.expressions += _once_for_each_place(expressions, program)
    weaving.edits += _once_for_each_place(DeclarationRewriter(weaving).edits(), program)
    weaving.edits += directive_edits(program, changed, weaving.prelude.extensions)


def _once_for_each_place(edits: Edits, program: Program) -> Edits:
    """Each instantiation of a template gives its own edits to the one text."""
    if not program.frontend.is_cxx:
        return edits
    by_span: dict[Span, Rope] = {}
    for span, rope in edits:
        if by_span.setdefault(span, rope) != rope:
            cause = "the instantiations of this template would need different text here"
            raise InputError(cause, program.text.place(span.start))
    return list(by_span.items())
