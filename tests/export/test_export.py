"""What `halfweave export` writes, down to hosts in C that are built with it."""

import ctypes
import json
import os
import shutil
import subprocess
from importlib import util
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from halfweave.export.c_formats import conversion_code
from halfweave.runner.environment import child_environment
from tests.support import CASES, ROOT, assert_same_bits, copy_of_case, halfweave, halfweave_json, unavailable
from tests.transforms.rules import rounded
from tests.transforms.test_rounding import near_ties

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
SOURCE = """#include "body.h"
__kernel void k(__global const Body *bodies, __global const double3 *field, __global double *out, double step,
                __local double *shared)
{
    int i = get_global_id(0);
    shared[i] = bodies[i].mass * step * GAIN;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = shared[63 - i] + bodies[i].at.z * field[i].y + bodies[i].springs[1].stiffness * bodies[i].tag;
}
"""
BODY = """typedef struct { short other; float stiffness; } Spring;
typedef struct PACKING { char tag; float3 at; double mass; Spring springs[2]; } Body;
"""


def campaign_file(lab, packing=""):
    lab.write("body.h", BODY.replace("PACKING", packing))
    bodies = {"tag": "i", "mass": "(i + 1) / 7", "at": "i / 3", "springs": {"stiffness": 0.3}}
    buffers = {"bodies": {"shape": 64, "init": bodies}, "field": {"shape": 64, "init": "i / 11"}, "out": 64}
    args = [*buffers, 1 + 1 / 2048 + 1e-12, {"local": 64}]
    return lab.campaign_file(SOURCE, buffers, args, 64, 64, options="-DGAIN=3")


def opencl_flags():
    """PyOpenCL's wheel has OpenCL's loader, so the machine needs none."""
    loader = next(Path(util.find_spec("pyopencl").origin).parent.glob(".libs/libOpenCL*"), None)
    return [loader, f"-Wl,-rpath,{loader.parent}"] if loader else ["-lOpenCL"]


@pytest.mark.parametrize(
    ("flags", "packing"),
    [
        (["--set", "*=half", "--arithmetic", "half"], ""),
        (["--set", "out=float", "--set", "Body.at=half", "--set", "field=bfloat16", "--set", "k.step=half"], ""),
        (["--set", "Spring.stiffness=double", "--set", "Body.mass=bfloat16"], "__attribute__((packed))"),
    ],
    ids=["half", "mixed", "packed"],
)
@pytest.mark.slow
def test_a_c_host_gets_the_outputs_that_run_saved(lab, runtime, flags, packing):
    campaign, out = campaign_file(lab, packing), lab.folder / "exported"
    halfweave("run", campaign, *flags, "--device", runtime, "--save", lab.folder / "saved.npz")
    halfweave("export", campaign, *flags, "--device", runtime, "--out", out)
    command = ["cc", "-std=c99", *STRICT, "-I.", Path(__file__).with_name("host.c"), *opencl_flags(), "-o", "host"]
    subprocess.run(command, cwd=out, check=True)
    host = [out / "host", lab.device.description.platform]
    printed = subprocess.check_output(host, cwd=out, env=child_environment(lab.folder), text=True)
    assert_same_bits([float.fromhex(line) for line in printed.split()], np.load(lab.folder / "saved.npz")["out"])


def test_a_c_host_runs_a_vector_variant_from_the_header_and_the_json(lab, runtime):
    source = """__kernel void k(__global const float *x, __global float *out) {
        size_t i = get_global_id(0); out[i] = 3 * x[i] + get_global_size(0); }"""
    campaign = lab.campaign_file(source, {"x": {"shape": 1000, "init": "i / 7"}, "out": 1000}, size=1000, local=10)
    out = lab.folder / "exported"
    settings = ["--set", "vector-width=8", "--set", "x=half"]
    interface = halfweave_json("export", campaign, *settings, "--device", runtime, "--out", out)
    (kernel,), (launch,) = interface["kernels"], interface["workload"]["launches"]
    (added,) = kernel["added_arguments"]
    assert (added["position"], added["new"]["type"], kernel["vector_width"]) == (2, "ulong", 8)
    assert f"const ulong {added['name']})" in (out / "k.cl").read_text()
    changes = (out / "CHANGES.md").read_text()
    assert f"| 2 | `{added['name']}` | | added value | | | ulong | 8 |" in changes
    assert changes.split("\n## ")[1].startswith("The host program\n\n**Launch k with its global size in dimension 0")

    sizes = [f"-DITEMS={launch['global_size'][0]}", f"-DLOCAL={launch['local_size'][0]}"]
    host = Path(__file__).with_name("vector_host.c")
    subprocess.run(["cc", "-std=c99", *STRICT, *sizes, "-I.", host, *opencl_flags(), "-o", "host"], cwd=out, check=True)
    command = [out / "host", lab.device.description.platform, kernel["file"], interface["build_options"]]
    printed = subprocess.check_output(command, cwd=out, env=child_environment(lab.folder), text=True)
    x = (np.arange(1000) / 7).astype("f4").astype("f2").astype("f4")
    assert_same_bits([float.fromhex(line) for line in printed.split()], 3 * x + 1000)


def test_the_interface_has_old_and_new_types_sizes_and_offsets(desk):
    out = desk.folder / "exported"
    table = halfweave("export", campaign_file(desk), "--set", "*=half", "--out", out).stdout
    interface = json.loads((out / "interface.json").read_text())
    bodies, field, _, step, shared = interface["kernels"][0]["arguments"]

    def offsets(side):
        return side["size"], {member["name"]: member["offset"] for member in side["fields"]}

    names = ["tag", "at", "mass", "springs.other", "springs.stiffness"]
    assert offsets(bodies["old"]) == (64, dict(zip(names, [0, 16, 32, 40, 44], strict=True)))
    assert offsets(bodies["new"]) == (32, dict(zip(names, [0, 8, 16, 18, 20], strict=True)))
    types_and_sizes = [
        (argument["new"]["type"], argument["old"]["size"], argument["new"]["size"])
        for argument in (field, step, shared)
    ]
    assert types_and_sizes == [
        ("half3", 32, 8),
        ("float", 8, 4),
        ("half", 8, 2),
    ]
    assert (step["rounded_to"], interface["build_options"]) == ("half", "-DGAIN=3")
    assert "| `mass` | double | 32 | half | 16 |" in table
    assert "has not been measured" in table
    if shutil.which("c++") is None:
        unavailable("there is no C++ compiler")
    subprocess.run(["c++", *STRICT, "-fsyntax-only", "-include", out / "k_host.h", "-xc++", os.devnull], check=True)


def test_a_struct_that_stays_is_not_among_the_changes(desk):
    table = halfweave("export", campaign_file(desk), "--set", "out=half", "--out", desk.folder / "exported").stdout
    assert "`bodies`" in table and "### struct" not in table


@pytest.mark.slow
def test_the_diff_turns_the_users_file_into_the_variant(tmp_path):
    campaign = copy_of_case("heat", tmp_path)
    halfweave("export", campaign, "--set", "u=half", "--out", tmp_path / "exported")
    woven = halfweave("weave", campaign, "--set", "u=half").stdout
    subprocess.run(["git", "apply", tmp_path / "exported" / "changes.diff"], cwd=campaign.parent, check=True)
    assert campaign.with_name("heat.cl").read_text() == woven


@pytest.mark.slow
def test_export_finds_the_variants_that_tune_measured(desk):
    campaign = desk.campaign_file("__kernel void k(__global float *out) { *out = 0.1f; }", {"out": 1})
    results = halfweave_json("tune", campaign)
    other = next(variant for variant in results["variants"] if variant["id"] != results["original"])
    for wish, id_ in [("best", results["best"]), (other["id"], other["id"])]:
        exported = halfweave_json("export", campaign, "--variant", wish, "--out", desk.folder / wish)["variant"]
        assert exported.items() <= next(variant for variant in results["variants"] if variant["id"] == id_).items()
    desk.write("k.cl", "__kernel void k(__global float *out) { *out = 0.2f; }")
    stale = halfweave("export", campaign, "--variant", other["id"], "--out", desk.folder / "stale", status=2)
    assert "no variant of this id was measured here, with these files" in stale.stderr


def test_export_never_overwrites_the_campaigns_own_files(tmp_path):
    campaign = copy_of_case("heat", tmp_path)
    refused = halfweave("export", campaign, "--set", "u=half", "--out", campaign.parent, status=2)
    assert "would overwrite one of the campaign's own files" in refused.stderr
    assert campaign.with_name("heat.cl").read_bytes() == (CASES / "heat" / "heat.cl").read_bytes()


def test_a_copy_between_buffers_that_now_differ_is_pointed_out(desk):
    steps = [{"copy": "a", "to": "out"}, {"kernel": "k", "args": ["a", "out"], "global": 1}]
    source = "__kernel void k(__global float *a, __global float *out) { *out += *a; }"
    campaign = desk.campaign_file(source, {"a": 1, "out": 1}, steps=steps)
    table = halfweave("export", campaign, "--set", "a=half", "--out", desk.folder / "exported").stdout
    assert "The copy from a to out has to convert" in table


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize("format_", ["half", "bfloat16"])
def test_the_headers_conversions_round_correctly(tmp_path, format_):
    (tmp_path / "c.c").write_text(f"""#include "{ROOT}/halfweave/export/conversions.h"
        void round_all(double *x, int n) {{
            while (n--) x[n] = halfweave_{format_}_to_double(halfweave_{format_}_from_double(x[n])); }}
        void widen_all(double *x) {{ for (int n = 0; n < 65536; n++) x[n] = halfweave_{format_}_to_double(n); }}""")
    subprocess.run(["cc", "-shared", "-fPIC", "-O2", "c.c", "-o", "c.so"], cwd=tmp_path, check=True)
    library = ctypes.CDLL(str(tmp_path / "c.so"))

    values = np.concatenate([near_ties(format_, "f8"), 2.0 ** np.arange(-1074, 1024), 1.5 * 2.0 ** np.arange(-150, 0)])
    wanted = rounded(values, format_)
    library.round_all(values.ctypes, values.size)
    assert_same_bits(values, wanted)

    bits, widened = np.arange(2**16, dtype=np.uint32), np.zeros(2**16)
    library.widen_all(widened.ctypes)
    assert_same_bits(widened, bits.astype("u2").view("f2") if format_ == "half" else (bits << 16).view("f4"))


@pytest.fixture(scope="module", params=[[], ["-DHALFWEAVE_PORTABLE"]], ids=["default", "portable"])
def array_functions(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("arrays")
    pairs = [*product(("half", "bfloat16"), ("double", "float")), ("float", "double")]
    names = [f"{narrow}_{way}_{wide}s" for narrow, wide in pairs for way in ("from", "to")]
    calls = [f"void {name}(void *to, void *from, size_t n) {{ halfweave_{name}(to, from, n); }}" for name in names]
    (folder / "c.c").write_text("\n".join([conversion_code(), *calls, ""]))
    command = ["cc", "-std=c99", *STRICT, *request.param, "-shared", "-fPIC", "-O2", "c.c", "-o", "c.so"]
    subprocess.run(command, cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "c.so"))

    def converted(name, values, dtype):
        results = np.ones(values.size + 8, dtype)
        getattr(library, name)(results.ctypes, values.ctypes, ctypes.c_size_t(values.size))
        assert (results[values.size :] == 1).all()
        return results[: values.size]

    return converted


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
@pytest.mark.parametrize(("wide", "dtype"), [("double", "f8"), ("float", "f4")])
@pytest.mark.parametrize("format_", ["half", "bfloat16"])
@pytest.mark.slow
def test_the_headers_array_functions_round_correctly(array_functions, format_, wide, dtype):
    def numbers(bits):
        return bits.view("f2") if format_ == "half" else (bits.astype("u4") << 16).view("f4")

    all_bits = np.arange(2**16, dtype="u2")
    finite = np.unique(numbers(all_bits)[np.isfinite(numbers(all_bits))].astype("f8"))
    ties = ((finite[1:] + finite[:-1]) / 2).astype(dtype)
    noise = np.random.default_rng(0).integers(0, 256, 80_000, "u1").view(dtype)
    nans = (np.array([np.inf, -np.inf], dtype).view(f"u{ties.itemsize}") + 1).view(dtype)
    around = [np.nextafter(ties, side) for side in (-np.inf, np.inf)]
    values = np.concatenate([nans, ties, *around, noise, near_ties(format_, dtype).astype(dtype)])
    for part in (values, values[1:12], values[:3], values[:0]):
        assert_same_bits(numbers(array_functions(f"{format_}_from_{wide}s", part, "u2")), rounded(part, format_))
    assert_same_bits(array_functions(f"{format_}_to_{wide}s", all_bits[3:], dtype), numbers(all_bits[3:]))


def test_the_headers_array_functions_convert_between_double_and_float(array_functions):
    values = np.random.default_rng(0).normal(size=1003) * 2.0 ** np.linspace(-160, 120, 1003)
    assert_same_bits(array_functions("float_from_doubles", values, "f4"), values.astype("f4"))
    assert_same_bits(array_functions("float_to_doubles", values.astype("f4"), "f8"), values.astype("f4"))
