"""A program runs with fitted buffers, and a value out of range never passes for another."""

import json

import numpy as np
import pytest

from tests.capture.programs import around, exported, script
from tests.support import assert_same_bits, first_runtime

from .oracle import held

pytestmark = pytest.mark.slow

PROGRAM = """
    k = build('''typedef struct { int id; float kelvin; } Cell;
        kernel void k(global const Cell *cells, global double *sums, global float *out) {
            int i = get_global_id(0); sums[i] += cells[i].kelvin; out[i] = cells[i].kelvin + 1; }''').k
    cells = np.zeros(99, [("id", "i4"), ("kelvin", "f4")])
    cells["kelvin"] = np.linspace(290, 310, 99)
    cells["kelvin"][0] = float(os.environ.get("FIRST", 290))
    on_host = np.zeros(99, np.float32)
    sums, out = cl.Buffer(context, 0, 99 * 8), cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=on_host)
    k(queue, (99,), None, buffer_of(cells), sums, out)
    print(*read(sums).tolist())
    print(*read(out, np.float32).tolist())
"""


@pytest.fixture(scope="module")
def captured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    command = script(folder, first_runtime(), PROGRAM)
    around(command, "capture", "--out", folder / "captured")
    return command, folder / "captured"


@pytest.mark.parametrize("names", [("fixed16",) * 3, ("e4m3", "scaled_half", "fixed8")])
def test_fields_fresh_memory_and_the_hosts_own_are_converted(captured, tmp_path, names):
    (command, campaign), sites = captured, ("Cell.kelvin", "sums", "out")
    shipped = exported(campaign, tmp_path / "e", first_runtime(), *map("=".join, zip(sites, names, strict=True)))
    encodings = json.loads((shipped / "interface.json").read_text())["variant"]["encodings"]

    def stored(site, values):
        return held(values, names[sites.index(site)], **encodings[site]) + 0.0

    kelvin = stored("Cell.kelvin", np.linspace(290, 310, 99).astype(np.float32))
    wanted = np.stack([stored("sums", kelvin), stored("out", kelvin + 1)])
    done = around(command, "apply", shipped)
    assert_same_bits(np.loadtxt(done.stdout.splitlines()), wanted)
    assert np.isfinite(wanted).all() and "fitted format" not in done.stderr

    # The first zero of `out` is out of range too, and must not be taken for a value that the kernel left alone.
    done = around(command, "apply", shipped, env={"FIRST": "1e6"})
    wanted[:, 0] = np.nan
    assert_same_bits(np.loadtxt(done.stdout.splitlines()), wanted)
    assert "values into a buffer that its fitted format does not hold" in done.stderr
    assert "not finite from a buffer in a fitted format" in done.stderr


def test_only_a_value_that_rounds_out_of_range_gets_a_warning(captured, tmp_path):
    """The tie above e4m3's largest number rounds down to it."""
    command, campaign = captured
    shipped = exported(campaign, tmp_path / "e", first_runtime(), "Cell.kelvin=e4m3")
    scale = json.loads((shipped / "interface.json").read_text())["variant"]["encodings"]["Cell.kelvin"]["scale"]
    tie = np.float32(464 * scale)
    for first, is_held in ((tie, True), (np.nextafter(tie, np.float32(np.inf)), False)):
        done = around(command, "apply", shipped, env={"FIRST": repr(float(first))})
        # `sums` is not converted here, so it starts from whatever the driver's memory held.
        _, out = np.loadtxt(done.stdout.splitlines())
        assert_same_bits(out[0], 448 * scale + 1 if is_held else np.nan)
        assert ("does not hold" in done.stderr) != is_held
