"""In OpenCL C, a fitted format's type is a typedef of its stored number, so that vectors and built-ins take it."""

from halfweave.core.formats import HALF
from halfweave.core.layouts import vector_name
from halfweave.languages.fitted_types import FittedSite, FittedTypes
from halfweave.languages.prelude import Prelude


class OpenCLFittedTypes(FittedTypes):
    def __init__(self, prelude: Prelude) -> None:
        self._prelude = prelude

    def type(self, site: FittedSite, lanes: int = 1) -> str:
        prelude, format_ = self._prelude, site.format
        stored = (
            prelude.type(HALF, lanes) if format_.stored_as == HALF else prelude.builtin_type(format_.stored_as, lanes)
        )
        name = vector_name(format_.name, lanes) if lanes > 1 else format_.name
        prelude.define(f"typedef {stored} ${name}; /* {format_.summary} */")
        return prelude.prefix + name

    def stored_number(self, site: FittedSite, value: str) -> str:
        return value

    def from_stored_number(self, site: FittedSite, number: str, lanes: int) -> str:
        stored = site.format.stored_as
        if stored == HALF:
            return number
        cast = self._prelude.vector_cast(stored, lanes) if lanes > 1 else f"({self.type(site)})"
        return f"{cast}({number})"

    def constant(self, site: FittedSite, code: str) -> str:
        return code
