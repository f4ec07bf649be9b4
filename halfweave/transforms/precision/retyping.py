"""Give one source file a variant's formats. Every variant goes through this step."""

from halfweave.source.directives import directive_edits
from halfweave.source.text import Spans
from halfweave.transforms.weaving import Weaving

from .declarations import DeclarationRewriter
from .expressions import ExpressionRewriter


def change_formats(weaving: Weaving) -> None:
    """Rewrite the retyped declarations, and each statement that uses one or has a call with a new form."""
    program, rewriter = weaving.program, ExpressionRewriter(weaving)
    changed = {*weaving.retyped, *(sum_.home for sum_ in weaving.private_sums)}
    changed_calls = Spans(weaving.call_forms)
    for statement in program.statements:
        span = statement.use.node.span
        if not changed.isdisjoint(statement.touches) or changed_calls.within(span):
            weaving.expressions.append((span, rewriter.use(statement.use)))
    weaving.edits += DeclarationRewriter(weaving).edits()
    weaving.edits += directive_edits(program, changed, weaving.prelude.extensions)
