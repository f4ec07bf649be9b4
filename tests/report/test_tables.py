"""The CSV and the T4 file of made-up results."""

import csv
import io
import json
from importlib import metadata

import jsonschema
import pytest

from halfweave.report.tables import as_csv, as_t4
from tests.browsers import HOSTILE
from tests.report.made_up import IDS, results


def test_t4_is_valid_by_the_published_schema():
    path = metadata.distribution("kernel-tuner").locate_file("kernel_tuner/schema/T4/1.0.0/results-schema.json")
    schema, document = json.loads(path.read_text()), json.loads(json.dumps(as_t4(results())))
    jsonschema.validate(document, schema)
    by_name = dict(zip(IDS, document["results"], strict=True))
    kinds = {"best": "correct", "unsafe": "correctness", "coarse": "correctness", "crashes": "runtime"}
    assert {name: by_name[name]["invalidity"] for name in kinds} == kinds
    assert by_name["best"]["times"]["runtimes"] == [2] * 6
    assert by_name["best"]["measurements"][0] == {"name": "time", "value": 2, "unit": "ms"}
    assert {"name": by_name["best"]["objectives"][0], "value": 0.5, "unit": "ratio"} in by_name["best"]["measurements"]
    assert {"name": "emulated", "value": 1, "unit": "flag"} in by_name["emulated"]["measurements"]
    del by_name["best"]["invalidity"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


def test_no_cell_of_the_csv_is_a_formula_and_unknown_is_empty():
    table = list(csv.reader(io.StringIO(as_csv(results()))))
    assert [cell for row in table for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []
    rows = {row[0]: dict(zip(table[0], row, strict=True)) for row in table[1:]}
    best, failed = rows[IDS["best"]], rows[IDS["overflows"]]
    assert (best["campaign"], best[f"format:{HOSTILE}"]) == (f"'{HOSTILE}", "half")
    assert [best[key] for key in ("error", "speedup_low", "is_best", "validated")] == ["1e-05", "1.9", "true", "true"]
    assert [failed[key] for key in ("status", "error", "speedup", "joules")] == ["nonfinite", "", "", ""]
