"""What the page for a new campaign asks the server."""

import json
import tomllib

import pytest
from sqlalchemy import text as sql

from halfweave.app.storage.database import Database
from halfweave.transforms.registry import PARAMETER_TYPES
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, problem, serving, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store) as server:
        yield server


def post(person, route, **body):
    return person.api.post(f"{person.address}/editor/{route}", json=body)


def test_the_page_and_the_schema_name_every_transformations_action(server):

    page = server.api.get(f"{server.address}/new").text
    on_page = page.partition('id="actions"')[2].partition("</p>")[0]
    schemas = server.api.get(f"{server.address}/openapi.json").json()["components"]["schemas"]
    in_schema = schemas["AspectIn"]["properties"]["file"]["description"]
    for action in filter(None, (type_.action for type_ in PARAMETER_TYPES)):
        assert action in on_page and action in in_schema


def test_a_kernel_that_needs_an_option_is_drafted_once_it_has_it(server):
    files = {"kernel.cl": {"text": SMALL_KERNEL.replace("by *", "GAIN *")}}
    first = post(server, "inspection", files=files, is_unnamed=True).json()
    assert (first["fault"]["file"], first["fault"]["line"]) == ("kernel.cl", 5)
    assert "Build options" in first["form"]
    edits = [{"path": ["options"], "kind": "words", "text": "-DGAIN=2"}]
    second = post(server, "inspection", files=files, is_unnamed=True, edits=edits).json()
    assert (second["fault"], second["main"]) == (None, "scale.cl")
    assert tomllib.loads(second["campaign"])["options"] == ["-DGAIN=2"]
    assert second["space"] == "3 of 3 sites may change, which gives 27 variants."


@pytest.mark.parametrize(
    "campaign", ["steps = 1\nbuffers = 2", "[[steps]]\nkernel = 1\nargs = 2\n[buffers]\nx = 1\ny = {}", "[", "{"]
)
def test_any_text_gets_an_answer_that_keeps_it(server, campaign):
    answer = post(server, "inspection", campaign=campaign, files={"kernel.cl": {"text": SMALL_KERNEL}}).json()
    assert (answer["campaign"], answer["fault"]["file"]) == (campaign, "campaign.toml")
    assert len(answer["sites"]) == 3


@pytest.mark.parametrize("begun", ["# mine", 'name = "mine"', 'options = ["-DA"] # mine'])
def test_a_campaign_that_is_half_typed_is_not_replaced_by_a_draft(server, begun):
    files = {"kernel.cl": {"text": SMALL_KERNEL}}
    assert post(server, "inspection", campaign=begun, is_typed=True, files=files).json()["campaign"] == begun


def test_a_source_that_grows_without_end_or_is_cuda_gets_its_cause_and_line(server):
    doubling = "#define M0 a\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "M40"
    cuda = "__global__ void scale(float *y) { y[threadIdx.x] *= 2; }"
    grown = post(server, "inspection", files={"kernel.cl": {"text": doubling}}).json()
    foreign = post(server, "inspection", files={"kernel.cl": {"text": cuda}}).json()
    assert (grown["fault"]["file"], grown["fault"]["line"]) == ("kernel.cl", 42)
    assert "macros expand to over 4 MiB of text, which is the limit" in grown["fault"]["message"]
    assert "it is read as OpenCL C, and looks like CUDA, whose files end in .cu" in foreign["fault"]["message"]


def test_a_dropped_file_keeps_its_bytes_and_is_its_owners_alone(server):
    content = f"// caf\xe9\n{SMALL_KERNEL}".replace("\n", "\r\n").encode("latin-1")
    stored = server.api.post(f"{server.address}/editor/files", files={"file": ("scale.cl", content)}).json()
    body = {"campaign": SMALL_CAMPAIGN, "files": {"scale.cl": {"digest": stored["digest"]}}, "device": "none such"}
    id_ = post(server, "campaigns", **body).json()["id"]
    assert server.api.get(f"/campaigns/{id_}/files/scale.cl").content == content
    stranger = server.team("strangers", "stranger")
    assert "no longer has this file" in problem(post(stranger, "campaigns", earlier=id_, **body), 422)


def test_an_added_kernel_is_used_whatever_its_line_ends_and_an_empty_file_is_listed(server):
    texts = {"scale.cl": SMALL_KERNEL, "v2.cl": SMALL_KERNEL.replace("\n", "\r"), "empty.cl": ""}
    files = {name: {"text": text} for name, text in texts.items()}
    body = {"campaign": SMALL_CAMPAIGN, "files": files, "main": "scale.cl", "added": ["v2.cl", "empty.cl"]}
    answer = post(server, "inspection", **body).json()
    assert (answer["main"], [file["name"] for file in answer["unused"]]) == ("v2.cl", ["scale.cl", "empty.cl"])


def test_json_becomes_toml_unless_it_is_being_typed(server):
    campaign, files = json.dumps(tomllib.loads(SMALL_CAMPAIGN)), {"scale.cl": {"text": SMALL_KERNEL}}
    typed = post(server, "inspection", campaign=campaign, is_typed=True, files=files).json()
    dropped = post(server, "inspection", campaign=campaign, file="c.json", files=files).json()
    assert (typed["campaign"], typed["fault"], dropped["file"]) == (campaign, None, "c.toml")
    assert tomllib.loads(dropped["campaign"]) == tomllib.loads(SMALL_CAMPAIGN)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_dropped_campaign_that_is_not_utf_8_is_refused_and_not_garbled(server, encoding):
    content = SMALL_CAMPAIGN.replace("small", "caf\xe9").encode(encoding)
    refusal = server.api.post(f"{server.address}/editor/files", files={"file": ("c.toml", content)})
    assert "save the file as UTF-8" in problem(refusal, 422)


def test_a_trial_finds_what_no_parse_can_and_leaves_nothing_in_the_lists(server):
    person = server.team("triers", "trier")

    def trial(campaign):
        files = {"scale.cl": {"text": SMALL_KERNEL}}
        id_ = post(person, "campaigns", campaign=campaign, files=files, is_trial=True).json()["id"]
        person.ended(id_)
        return id_, person.api.get(f"{server.address}/editor/trials/{id_}").json()

    (fault,) = trial(SMALL_CAMPAIGN.replace("y = { shape = [65536]", "y = { shape = [65530]"))[1]["faults"]
    assert (fault["path"], fault["line"]) == (["buffers", "y"], 7)
    id_, outcome = trial(SMALL_CAMPAIGN)
    assert (outcome["state"], outcome["faults"], len(person.results(id_)["variants"])) == ("done", [], 1)
    assert person.get("/campaigns") == person.get("/kernels") == []
    person.send("DELETE", "/teams/triers")


def test_old_trials_and_dropped_files_are_cleared_away(store):
    with serving(store, "--no-worker") as server:
        kept = server.submit()
        server.api.post(f"{server.address}/editor/files", files={"file": ("x.npy", b"left over")})
        post(
            server,
            "campaigns",
            campaign=f"{SMALL_CAMPAIGN}#",
            files={"scale.cl": {"text": SMALL_KERNEL}},
            is_trial=True,
        )
    assert len(list(store.data.glob("blobs/??/*"))) == 4
    with Database(store.database_url).write() as session:
        for table in ("campaigns", "attachments"):
            session.execute(sql(f"UPDATE {table} SET created_at = '2020-01-01 00:00:00'"))
    with serving(store, "--no-worker") as server:
        until(lambda: len(list(store.data.glob("blobs/??/*"))) == 2)
        assert server.api.get(f"/campaigns/{kept}/files/scale.cl").text == SMALL_KERNEL


TEMPLATE = """namespace sums {
template <typename T, int N> __global__ void fold(const T *x, T *y) { y[threadIdx.x] = x[threadIdx.x % N]; }
}
void host(const float *x, float *y) { sums::fold<float, 8><<<1, 32>>>(x, y); }
"""


def test_a_template_that_the_campaign_instantiates_gets_a_field_for_a_new_parameter(server):
    campaign = """source = "fold.cu"
    constants = { width = 4 }
    buffers = { x = { shape = [32] }, y = { shape = [32], output = true } }
    steps = [{ kernel = "sums::fold<double, width>", args = ["x", "y"], grid = 1, block = 32 }]"""
    first = post(server, "inspection", campaign=campaign, files={"fold.cu": {"text": TEMPLATE}}).json()
    changed = TEMPLATE.replace("const T *x", "T gain, const T *x").replace("(x, y)", "(2, x, y)")
    files = {"fold.cu": {"text": changed}}
    second = post(server, "inspection", campaign=campaign, files=files, parameters=first["parameters"]).json()
    assert (first["fault"], second["fault"]["cause"]) == (None, "the parameter 'gain' has no argument yet")
    assert tomllib.loads(second["campaign"])["steps"][0]["args"] == ["", "x", "y"]
    assert 'gain <span class="quiet">double' in second["form"]


@pytest.mark.parametrize(("name", "is_pasted", "main"), [("kernel.cl", True, "fold.cu"), ("a.cuh", False, "a.cuh")])
def test_cuda_that_is_pasted_or_in_a_header_is_drafted_with_cudas_fields(server, name, is_pasted, main):
    answer = post(server, "inspection", files={name: {"text": TEMPLATE}}, main=name, is_unnamed=is_pasted).json()
    assert (answer["fault"], answer["main"]) == (None, main)
    assert tomllib.loads(answer["campaign"])["steps"][0]["kernel"] == "sums::fold<float, 8>"
    assert "Grid, in blocks" in answer["form"] and "Global size" not in answer["form"]
    assert 'x <span class="quiet">' in answer["form"]  # the parameter's name, with its type
    assert 'value="sums::fold&lt;float, 8&gt;"' in answer["form"]
