"""A campaign's [tables]: lists of numbers that the steps look up, such as an argument's value in each iteration."""

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import InputError
from halfweave.core.folder import Folder
from halfweave.core.formats import DOUBLE
from halfweave.core.layouts import Layout

from .expressions import Expression
from .file_keys import FileKeys
from .files import DataRequest, read_array
from .load import check_name, place_in
from .model import Campaign


def read_tables(campaign: Campaign, file: str, folder: Folder) -> dict[str, Array]:
    tables = {}
    for name, written in campaign.tables.items():
        place = place_in(file, ["tables", name])
        check_name(name, place)
        if name in campaign.constants or name in campaign.buffers:
            raise InputError(f"'{name}' is the name of a constant or a buffer too", place)
        if isinstance(written, str):
            request = DataRequest(written, FileKeys(), name, Layout.of(DOUBLE), shape=None, channels=None)
            values = np.array(read_array(folder, request))
        elif isinstance(written, list):
            values = np.array([Expression(value, place).number(campaign.constants) for value in written])
        else:
            raise InputError("expected a list of numbers, or the name of a data file", place)
        if values.dtype.kind not in "iuf" or not values.size:
            raise InputError("a table holds real numbers that fit in 64 bits, and at least one", place)
        tables[name] = values
    return tables


def table_files(campaign: Campaign) -> list[str]:
    return [written for written in campaign.tables.values() if isinstance(written, str)]
