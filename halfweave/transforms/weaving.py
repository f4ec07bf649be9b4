"""One source file while a variant is woven into it: the edits so far, and the order in which they are made."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FORMATS, HALF
from halfweave.core.formats.fitted import Wide
from halfweave.core.variants import Variant
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.fitted_types import FittedSite
from halfweave.source.program import Program, Sum
from halfweave.source.sites import Sites
from halfweave.source.text import Rope, Span, Spans, splice, splice_all

from .kernels import ParsedKernels
from .parameters import TunableParameter
from .values import Value
from .woven import Woven
from .wraps import Edits, Wrap, wrapped


@dataclass(frozen=True)
class WeaveSettings:
    """What the campaign says of all its variants."""

    parameters: Mapping[str, TunableParameter]  # of its space, by name
    seed: int
    keeps_interface: bool


class Weaving:
    """Transformations fill in its lists. An edit names a span of the original text, so none disturbs another."""

    def __init__(
        self,
        kernels: ParsedKernels,
        program: Program,
        variant: Variant,
        formats: Mapping[int, str],
        capabilities: Capabilities,
        settings: WeaveSettings,
    ) -> None:
        """`formats` are the variant's, by declaration."""
        self.kernels = kernels
        self.program = program
        self.variant = variant
        self.formats = formats
        self.capabilities = capabilities
        self.settings = settings
        declarations = program.declarations
        self.retyped = {
            index: format_
            for index, format_ in formats.items()
            if format_ != declarations[index].type.base and declarations[index].source == program.number
        }
        self.fitted = _fitted_sites(kernels.sites, variant)
        self.passed_as = self._argument_formats()
        half_type = bool(program.half_values) or (variant.arithmetic == HALF and capabilities.native_half)
        self.prelude = kernels.language.prelude(capabilities, program.text.expanded, half_type=half_type)
        if DOUBLE in self.retyped.values():
            self.prelude.enable_double()

        # `Transformation.prepare` fills these in, since they decide how expressions are rewritten.
        self.private_sums: dict[Sum, str] = {}  # with their formats
        self.held_in_variables: dict[Span, Value] = {}  # accesses to memory, and the variable that takes their place
        self.call_forms: dict[Span, str] = {}  # by the name in a call of a built-in

        # The edits, in the order in which they are made.
        self.expressions: Edits = []
        self.around_bodies: Edits = []  # of kernels, for vectors
        self.wraps: list[Wrap] = []  # text before and after a statement or a condition
        self.edits: Edits = []  # of declarations, private sums and most else
        self.inside_bodies: Edits = []  # of kernels, for vectors

        # What the result has beside its text.
        self.computes_in_half = False
        self.flags: list[str] = []
        self.widths: dict[str, int] = {}
        self.added_programs: dict[str, bytes] = {}
        self.for_runner: list[object] = []

    def format_of(self, declaration: int) -> str:
        return self.retyped.get(declaration) or self.program.declarations[declaration].type.base

    def held_in(self, declaration: int, rope: Rope, lanes: int) -> Value:
        """Return the value of a text that names a place in this declaration."""
        return Value(rope, self.format_of(declaration), lanes, fitted=self.fitted.get(declaration))

    def text(self) -> Rope:
        """Return the text with all the edits so far."""
        # A private sum's statements go inside a wrap that holds its loop, and around any other.
        summing_loops = Spans(sum_.opening for sum_ in self.private_sums)
        outer_wraps = [wrap for wrap in self.wraps if summing_loops.within(wrap.span)]
        inner_wraps = [wrap for wrap in self.wraps if not summing_loops.within(wrap.span)]
        text = splice(self.program.text.whole, self.expressions)
        if self.around_bodies:
            text = splice_all(text, self.around_bodies)
        text = wrapped(text, outer_wraps)
        text = splice_all(text, self.edits)
        text = wrapped(text, inner_wraps)
        if self.inside_bodies:
            text = splice_all(text, self.inside_bodies)
        return text

    def result(self) -> Woven:
        if self.flags:
            self.prelude.define(f"/* Build this with {' '.join(self.flags)}. */")
        return Woven(
            program=self.program,
            formats=self.retyped,
            passed_as=self.passed_as,
            emulated=self.computes_in_half and not self.capabilities.native_half,
            prelude=self.prelude.text(),
            prefix=self.prelude.prefix,
            rope=self.text(),
            widths=self.widths,
            flags=tuple(self.flags),
            added_programs=self.added_programs,
            for_runner=tuple(self.for_runner),
            fitted=self.fitted,
        )

    def _argument_formats(self) -> dict[int, str]:
        """Return the formats of the kernels' scalar parameters that arrive in another one than their own."""
        retyped_values = self.program.kernel_values & self.retyped.keys()
        if self.settings.keeps_interface:
            return {index: self.program.declarations[index].type.base for index in retyped_values}
        # Scalars in a storage format are not portable as kernel arguments.
        formats = {index: FORMATS[self.retyped[index]] for index in retyped_values}
        return {index: format_.computes_in for index, format_ in formats.items() if format_.is_storage_only}


def _fitted_sites(sites: Sites, variant: Variant) -> dict[int, FittedSite]:
    """Return them by declaration."""
    fitted: dict[int, FittedSite] = {}
    identifiers: set[str] = set()
    in_double = {site.name for site in sites.sites if site.declared == DOUBLE} if variant.encodings else set()
    for name, encoding in sorted(variant.encodings.items()):
        identifier = re.sub(r"[\W_]+", "_", name, flags=re.ASCII).strip("_")
        while identifier in identifiers:
            identifier += "_2"
        identifiers.add(identifier)
        declared: Wide = "double" if name in in_double else "float"
        site = FittedSite(identifier, FITTED_FORMATS[variant.formats[name]], encoding, declared)
        fitted |= dict.fromkeys(sites.declarations.get(name, ()), site)
    return fitted
