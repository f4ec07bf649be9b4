"""The functions that decode and encode one site's values in a fitted format."""

from functools import partial

from halfweave.core.formats import DOUBLE, FLOAT, HALF
from halfweave.core.formats.fitted import Wide
from halfweave.core.formats.portable_c import FunctionBody, fill

from .fitted_types import FittedSite
from .prelude import Prelude

_TYPES = {"float": FLOAT, "double": DOUBLE, "i32": "int", "u32": "uint", "u64": "ulong"}
_CASTS = {f"to_{word}": base for word, base in _TYPES.items()}
_OF_HALF = {"from_half": (HALF, FLOAT), "to_half": (FLOAT, HALF)}


def conversion_name(prefix: str, site: FittedSite, source: Wide | None, lanes: int = 1) -> str:
    """Return the name of the function that encodes a value of the type `source`, or without one decodes."""
    verb = {None: "decode", FLOAT: "encode", DOUBLE: "encode_double"}[source]
    # A digit keeps the name for a site `double_x` apart from that for doubles of `x`.
    return f"{prefix}{verb}{lanes if lanes > 1 or source == DOUBLE else ''}_{site.identifier}"


class FittedText:
    """Asking for a function's name adds its definition to the prelude."""

    def __init__(self, prelude: Prelude) -> None:
        self._prelude = prelude

    def decoder(self, site: FittedSite, lanes: int = 1) -> str:
        return self._function(site, None, lanes)

    def encoder(self, site: FittedSite, source: Wide, lanes: int = 1) -> str:
        return self._function(site, source, lanes)

    def _function(self, site: FittedSite, source: Wide | None, lanes: int) -> str:
        """With no `source` it decodes."""
        prelude, wide = self._prelude, source or site.decodes_to
        name = conversion_name(prelude.prefix, site, source, lanes)
        if name in prelude.fitted_conversions:
            return name
        if wide == DOUBLE:
            prelude.enable_double()
        stored, computed = prelude.fitted_types.type(site, lanes), prelude.builtin_type(wide, lanes)
        low, high = site.format.limits(site.encoding)
        prelude.define(f"/* {site.identifier} is in {site.format.name}, which holds {low!r} to {high!r}. */")
        result, parameter = (stored, "$x") if source else (computed, "$b")
        signature = f"{result} {name}({computed if source else stored} {parameter})"
        if lanes > 1 and not prelude.has_vector_operators:
            scalar = self._function(site, source, 1)
            vector = prelude.vector(result, (f"{scalar}({prelude.lane(parameter, lane)})" for lane in range(lanes)))
            code = FunctionBody(vector).definition(signature)
        elif source is None:
            code = site.format.decoder(site.encoding, prelude.fixed_spelling(lanes)).definition(signature)
        else:
            body = site.format.encoder(site.encoding, source)
            encoded = prelude.fitted_types.from_stored_number(site, body.result, lanes)
            code = FunctionBody(encoded, body.statements).definition(signature)
        prelude.define(fill(code, lambda word: self._word(word, site, lanes)))
        prelude.fitted_conversions[name] = partial(self._function, site, source)
        return name

    def _word(self, word: str, site: FittedSite, lanes: int) -> str:
        prelude = self._prelude
        if word == "stored_number":
            return prelude.fitted_types.stored_number(site, "$b")
        if word in _TYPES:
            return prelude.builtin_type(_TYPES[word], lanes)
        if base := _CASTS.get(word):
            return prelude.vector_cast(base, lanes) if lanes > 1 else f"({prelude.builtin_type(base)})"
        if word in _OF_HALF:
            scalar = prelude.conversion(*_OF_HALF[word], 1)
            wide = prelude.lanes.wide_conversion(scalar, lanes) if lanes > 1 else None
            return wide or scalar
        return prelude.conversion_word(word, lanes)
