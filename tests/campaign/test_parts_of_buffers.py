"""Steps on a part of a buffer, global offsets, tables, and options for one source."""

import numpy as np
import pytest

from halfweave.core.errors import InputError

ADD = "__kernel void k(__global double *out, double a) { out[get_global_id(0)] += a; }"
LAUNCH = {"kernel": "k", "args": ["out", 1], "global": 8}
START = np.arange(8.0)


def campaign(lab, *steps, **keys):
    other = {"kernel": "k", "args": ["other", 100], "global": 8}
    return lab.campaign(ADD, {"out": START, "other": START}, steps=[other, LAUNCH, *steps], **keys)


@pytest.mark.parametrize("settings", [[], ["*=half"]])
@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        ({"write": "out", "values": [20, 30, 40], "first": 1, "at": 5}, [1, 2, 3, 4, 5, 30, 40, 8]),
        ({"write": "out", "file": "other.npy", "first": 6, "count": 1}, [6, 2, 3, 4, 5, 6, 7, 8]),
        ({"fill": "out", "value": 9, "at": 6}, [1, 2, 3, 4, 5, 6, 9, 9]),
        ({"copy": "other", "to": "out", "first": 2, "at": 1, "count": 2}, [1, 102, 103, 4, 5, 6, 7, 8]),
        (LAUNCH | {"global": 2, "offset": 3}, [1, 2, 3, 5, 6, 6, 7, 8]),
    ],
)
def test_a_step_changes_only_its_part(lab, step, wanted, settings):
    assert campaign(lab, step).run(*settings)["out"].tolist() == wanted


def test_a_loop_looks_its_arguments_up(lab):
    loop = {"for": "t", "range": [0, 3], "steps": [LAUNCH | {"args": ["out", "terms[t]"]}]}
    assert campaign(lab, loop, tables={"terms": [0.5, 16, 4]}).run()["out"].tolist() == (START + 21.5).tolist()


def test_each_source_has_its_own_options(lab):
    lab.write("other.cl", "__kernel void times(__global double *out) { out[get_global_id(0)] *= N; }")
    sources = [{"file": "k.cl", "options": ["-DN=2"]}, {"file": "other.cl", "options": ["-DN=10"]}]
    steps = [LAUNCH, {"kernel": "times", "args": ["out"], "global": 8}]
    loaded = lab.campaign(ADD.replace("+= a", "+= a * N"), {"out": START}, steps=steps, source=sources)
    assert loaded.run("*=float")["out"].tolist() == ((START + 2) * 10).tolist()


def test_a_part_beyond_the_end_is_refused(lab):
    with pytest.raises(InputError, match="it sets 3 elements from 6 on, and 'out' has 8"):
        campaign(lab, {"write": "out", "values": [1, 2, 3], "at": 6}).run()


def test_a_kernel_with_an_offset_gets_no_vectors(lab):
    with pytest.raises(InputError, match="launched with an `offset`"):
        campaign(lab, LAUNCH | {"global": 2, "offset": 3}).run("k.vector-width=4")
