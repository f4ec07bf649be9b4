"""The buffers that fill CUDA's `__constant__` and `__device__` variables."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from halfweave.core.errors import InputError
from halfweave.core.layouts import Parameter


def symbol_buffers(
    symbols: Mapping[str, Any], signatures: Iterable[Sequence[Parameter]], taken: Container[str]
) -> tuple[dict[str, Any], dict[str, Parameter]]:
    """Their tables, and the parameters that give them their types. Each has its variable's name, with no namespace."""
    if not isinstance(symbols, Mapping):
        raise InputError("give a dict, with the data by each variable's name", "symbols")
    variables = {parameter.symbol: parameter for signature in signatures for parameter in signature}
    tables: dict[str, Any] = {}
    parameters = {}
    for symbol, data in symbols.items():
        name = symbol.rpartition("::")[2]
        if name in taken or name in tables:
            raise InputError(f"there is another buffer called '{name}'", "symbols")
        table = data if isinstance(data, Mapping) else {"file": np.atleast_1d(data)}
        tables[name] = {**table, "symbol": symbol}
        if symbol in variables:  # or else the campaign's own check says what is wrong
            parameters[name] = variables[symbol]
    return tables, parameters
