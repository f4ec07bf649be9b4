"""An export says what was measured, and what was not."""

import json
import subprocess
from types import SimpleNamespace

import pytest

import halfweave
from halfweave.export.bundle import bundle
from halfweave.languages.capabilities import Capabilities
from halfweave.problem.host.export import Export
from halfweave.problem.host.packing import pack
from halfweave.report.pages import variant_html
from halfweave.results.measurement import Check, Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from tests.report import made_up
from tests.support import ROOT

SCALE = "kernel void k(global double *a) { a[get_global_id(0)] *= 0.5; }\n"
BUFFER = {"a": {"shape": 1024, "init": "i", "output": True}}
LAUNCH = {"kernel": "k", "args": ["a"], "global": 1024}


def exported(loaded, *settings, launches=None, checks=(), without=None):
    """A variant's exported files and its page, after its `Export` was stored `without` some fields and read back."""
    variant, summary, device = loaded.space.variant(settings), loaded.summary("device"), made_up.DEVICE
    packed = pack(loaded.problem, variant, loaded.woven(*settings), Capabilities())
    export = Export.model_validate_json(packed.model_dump_json(exclude_defaults=True, exclude=without))
    checks = [Check(case=summary.cases[number].fingerprint, status="ok", error=error) for number, error in checks]
    measured = Measurement(**variant.model_dump(), status="ok", error=1e-4, launches=launches or {}, checks=checks)
    files = {name: text.decode() for name, text in bundle(summary, device, measured, export).items()}
    record = CampaignRecord(Results(summary, device, [measured], "exhausted"), lambda _: export, "campaign.json", {})
    page, header = variant_html(record, measured, {}), files["k_host.h"]
    return SimpleNamespace(
        interface=json.loads(files["interface.json"]),
        changes=files["CHANGES.md"],
        header=header,
        page=page,
        texts=[" ".join(text.split()) for text in (files["CHANGES.md"], header, page)],
    )


def says(export, words):
    return all(words in text for text in export.texts)


def incompatible(export, kernel):
    listed = next(entry for entry in export.interface["kernels"] if entry["name"] == kernel)
    return {argument["name"]: argument["incompatible_buffers"] for argument in listed["arguments"]}


def test_an_unlaunched_kernel_is_named_as_unmeasured_with_the_type_that_it_still_takes(desk):
    shift = "kernel void shift(global double *a) { a[get_global_id(0)] += 1.0; }"
    export = exported(desk.campaign(SCALE + shift, BUFFER, size=1024), "a=float")
    assert says(export, "shift was not measured")
    assert says(export, "Its parameter a still takes double, while the buffer a holds float.")
    assert export.interface["unmeasured_kernels"] == ["shift"]
    assert (incompatible(export, "shift"), incompatible(export, "k")) == ({"a": ["a"]}, {"a": []})


def test_vectors_and_structs_of_the_old_type_could_share_a_buffer_and_other_types_could_not(desk):
    other = """typedef struct { double re, im; } Complex;
    kernel void other(global double4 *v, global Complex *z, global float *f, global int *n, double by) {}"""
    export = exported(desk.campaign(SCALE + other, BUFFER, size=1024), "a=half")
    assert incompatible(export, "other") == {"v": ["a"], "z": ["a"], "f": [], "n": [], "by": []}


def test_an_unlaunched_kernel_that_a_shared_struct_retypes_is_still_unmeasured(desk):
    source = """typedef struct { double mass; } Body;
    kernel void k(global Body *out) { out->mass = 1; }
    kernel void grow(global Body *bodies) { bodies->mass *= 2; }"""
    export = exported(desk.campaign(source, {"out": 1}), "Body.mass=float")
    assert says(export, "grow was not measured")
    assert incompatible(export, "grow") == {"bodies": []}


@pytest.mark.parametrize(
    ("loop", "launches"), [({"for": "t", "range": [0]}, None), ({"while": "a[0] > 1", "limit": 5}, {"k": 1})]
)
def test_a_kernel_in_a_loop_that_never_runs_is_unmeasured(desk, loop, launches):
    steps = [LAUNCH, {**loop, "steps": [LAUNCH | {"kernel": "again"}]}]
    loaded = desk.campaign(SCALE + SCALE.replace(" k(", " again("), BUFFER, steps=steps)
    assert exported(loaded, "a=float", launches=launches).interface["unmeasured_kernels"] == ["again"]


@pytest.mark.parametrize(
    ("args", "swaps", "buffers"),
    [(["west", "east"], [], ["west"]), (["west", "west"], [], ["west"]), (["west", "east"], [1], ["east", "west"])],
    ids=["crossed", "twice", "swapped"],
)
def test_each_row_has_both_parameter_and_buffer(desk, args, swaps, buffers):
    source = (
        "kernel void k(global float *east, global float *west) { size_t i = get_global_id(0); east[i] += west[i]; }"
    )
    steps = [{"kernel": "k", "args": args, "global": 64}, *({"swap": ["east", "west"]} for _ in swaps)]
    loaded = desk.campaign(source, {"east": 64, "west": {"shape": 64, "output": True}}, steps=steps)
    export = exported(loaded, "*=half")
    assert f"| 0 | `east` | {', '.join(buffers)} | buffer | float | 4 | half | 2 |" in export.changes
    assert f"an element of east, half. Buffer: {', '.join(buffers)}." in export.header
    assert (
        f"<code>k.east</code></td> <td>{', '.join(f'<code>{name}</code>' for name in buffers)}</td>" in export.texts[2]
    )
    first = export.interface["kernels"][0]["arguments"][0]
    assert (first["name"], first["buffers"]) == ("east", buffers)


def test_a_vector_variants_page_starts_with_its_launch_and_lists_the_added_argument(desk):
    loaded = desk.campaign(SCALE.replace("double", "float").replace("0.5", "0.5f"), BUFFER, size=1024)
    export = exported(loaded, "vector-width=4")
    host = export.texts[2].split("Changes to the host program</h3> ")[1]
    assert host.startswith("<p><strong>Launch k with its global size in dimension 0 divided by 4")
    assert f"<code>k.{export.interface['kernels'][0]['added_arguments'][0]['name']}</code>" in host


def test_sizes_steps_and_the_other_inputs_that_were_met_are_stated(desk):
    steps = [{"for": "t", "range": ["steps"], "steps": [LAUNCH | {"global": "n", "local": 16}]}]
    buffers = {"a": {"shape": "n", "init": "i", "output": True}}
    others = [{"name": "long", "constants": {"steps": 500}}, {"name": "wide", "constants": {"n": 128}}]
    loaded = desk.campaign(SCALE, buffers, steps=steps, constants={"n": 64, "steps": 20}, validate=others)
    export = exported(loaded, "a=float", checks=[(0, 0.25)])
    assert says(export, "k is launched 20 times: global size 64, local size 16.")
    assert says(export, "Buffers, in elements: a 64.") and says(export, "Constants: n = 64, steps = 20.")
    assert says(export, "Other inputs (long): NRMSE 0.25. k is launched 500 times")
    assert says(export, "Other inputs (wide): not run.")
    workload = export.interface["workload"]
    assert (workload["shapes"], workload["launches"][0]["count"]) == ({"a": [64]}, 20)
    assert [(other["name"], other["launches"][0]["count"]) for other in workload["other_inputs"]] == [("long", 500)]


def test_sizes_follow_a_variants_tuned_constants(desk):
    keys = {"constants": {"group": 16}, "search": {"parameters": {"group": [16, 32]}}}
    export = exported(desk.campaign(SCALE, BUFFER, size=1024, local="group", **keys), "group=32")
    assert says(export, "global size 1024, local size 32.")


def test_many_sizes_are_given_as_a_range(desk):
    steps = [{"for": "t", "range": [100], "steps": [LAUNCH | {"global": "t"}]}]
    export = exported(desk.campaign(SCALE, BUFFER, steps=steps))
    assert says(export, "k is launched 99 times: global size from 1 to 99, local size left to the driver.")


def test_counts_that_the_data_decides_have_their_limit_and_what_was_measured(desk):
    inner = [{"for": "t", "range": [3], "steps": [LAUNCH]}]
    steps = [
        LAUNCH | {"global": 8},
        {"while": "a[1] > 0.01", "limit": 50, "steps": inner},
        {"let": {"n": "a[2] > 0"}},
        {"for": "t", "range": ["n"], "steps": [LAUNCH | {"global": "n + 1"}]},
    ]
    export = exported(desk.campaign(SCALE, BUFFER, steps=steps, constants={"n": 7}), launches={"k": 8})
    assert says(export, "k is launched 1 time: global size 8,")
    assert says(export, "k is launched at most 150 times, as the data decides: global size 1024,")
    assert says(export, "k is launched as often as the data decides: global size (n + 1),")
    assert says(export, "The measured pass launched k 8 times.")


def test_an_export_with_no_sizes_still_names_its_unlaunched_kernels(desk):
    loaded = desk.campaign(SCALE + SCALE.replace(" k(", " shift("), BUFFER, size=1024)
    export = exported(loaded, "a=float", without={"sizes"})
    assert (export.interface["workload"], export.interface["unmeasured_kernels"]) == (None, ["shift"])
    assert says(export, "were not stored with this variant")


def test_a_name_with_comment_marks_leaves_the_header_valid(desk):
    others = [{"name": "data/*/a*/*.npy ??/", "constants": {"n": 2}}]
    header = exported(desk.campaign(SCALE, BUFFER, constants={"n": 1}, validate=others)).header
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "-xc", "-"], input=header, text=True, check=True
    )


def test_an_export_is_stored_under_the_keys_that_archives_and_databases_hold():
    sizes = {"launches": [], "shapes": {"a": [4]}, "constants": {}}
    stored = {"sources": {}, "other_duties": ["Launch it."], "workload": sizes, "other_workloads": {"0": sizes}}
    export = Export.model_validate(stored)
    assert (export.host_changes, export.sizes.shapes) == (["Launch it."], {"a": (4,)})
    assert json.loads(export.model_dump_json(exclude_defaults=True)) == stored


def test_what_the_first_release_stored_still_exports(tmp_path):
    result = halfweave.load(ROOT / "tests" / "released" / "0.1.0" / "archive.zip")
    result.save(tmp_path / "report.html")
    for variant in result.variants.values():
        variant.export(tmp_path / variant.id)
        interface = json.loads((tmp_path / variant.id / "interface.json").read_text())
        assert (interface["workload"], interface["unmeasured_kernels"]) == (None, [])
