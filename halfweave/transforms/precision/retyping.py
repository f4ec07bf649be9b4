"""Give one source file a variant's formats. Every variant goes through this step."""

from halfweave.core.errors import InputError
from halfweave.languages.fitted import FittedText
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
    if program.frontend.is_cxx:
        _define_conversions_for_host(weaving)


def _define_conversions_for_host(weaving: Weaving) -> None:
    """The host's code has no other way to a fitted type's value, and may need a conversion that no kernel does."""
    conversions = FittedText(weaving.prelude)
    for index, site in weaving.fitted.items():
        if index in weaving.retyped:
            conversions.encoder(site, site.declared)
            conversions.decoder(site)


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
