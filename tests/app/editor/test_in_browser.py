"""The editor, as somebody uses it in Chromium."""

import io
import tomllib

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browsers import HOSTILE, assert_accessible, press
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, serving
from tests.stores import Store

pytestmark = pytest.mark.slow

CAMPAIGN = SMALL_CAMPAIGN.replace("65536", '"n"').replace("[buffers]", "[constants]\nn = 4096\n\n[buffers]")
ASPECT = "aspectdef A\n  select param end\n  apply exec tune(); end\nend\n"
SECOND_KERNEL = "__kernel void shift(__global double *y, double gain) { y[get_global_id(0)] += gain; }\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It has no worker, since what a campaign finds is not the point here."""
    with serving(Store(tmp_path_factory.mktemp("editor") / "data"), "--no-worker") as server:
        server.cookies = []
        yield server


class Editor:
    def __init__(self, page, server):
        self.page, self.server = page, server

    def open(self, route="/new"):
        self.page.goto(self.server.address + route)
        self.settle()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def settle(self):
        expect(self.field("Source")).to_be_editable()
        expect(self.page.locator("#checking")).to_be_hidden()

    def add(self, files):
        payloads = [
            {"name": name, "mimeType": "", "buffer": content.encode() if isinstance(content, str) else content}
            for name, content in files.items()
        ]
        self.page.get_by_label("Add files").set_input_files(payloads)
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    @property
    def campaign(self):
        self.settle()
        return tomllib.loads(self.field("The campaign file").input_value())

    def start(self):
        """Gives the campaign, as the API describes it."""
        press(self.page, "Start the campaign")
        press(self.page, "Start without the trial")
        self.page.wait_for_url(lambda url: "/campaigns/" in url and not url.endswith("/again"))
        return self.server.get("/campaigns/" + self.page.url.partition("#")[0].rpartition("/")[2])


@pytest.fixture
def editor(page, server):
    if not server.cookies:  # the link works once
        page.goto(server.link)
        server.cookies = page.context.cookies()
    page.context.add_cookies(server.cookies)
    return Editor(page, server)


@pytest.fixture
def small(editor):
    editor.open()
    editor.add({"campaign.toml": CAMPAIGN, "scale.cl": SMALL_KERNEL})
    return editor


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def test_the_field_that_has_the_focus_is_never_touched(small, page):
    n = small.field("n")
    n.fill("")
    expect(page.locator("#form .fault")).to_contain_text("it is empty")
    expect(n).to_be_focused()
    page.keyboard.type("512")
    assert small.campaign["constants"] == {"n": 512}

    by = small.field("by double")
    by.select_text()
    for key in "1.75":  # with an answer from the server after each key
        page.keyboard.press(key)
        small.settle()
    assert (by.input_value(), small.campaign["steps"][0]["args"][2]) == ("1.75", 1.75)
    for _ in "1.75":
        if by.input_value() != "0.3":
            page.keyboard.press("Control+z")
    assert small.campaign["steps"][0]["args"][2] == 0.3

    small.field("New constant").fill("m = 2 * n")
    metric = page.get_by_label("Metric")
    metric.click()
    expect(small.field("m")).to_have_value("2 * n")
    assert metric.evaluate("(menu) => menu.matches(':open')")
    page.keyboard.press("Escape")

    # The form does not take the place of a text that has just become valid.
    small.add({"campaign.toml": CAMPAIGN + "seed = "})
    text = small.field("The campaign file")
    text.press("Control+End")
    page.keyboard.type("7")
    assert small.campaign["search"]["seed"] == 7
    expect(text).to_be_focused()


def test_a_number_with_a_comma_or_a_space_gets_its_cause(small, page):
    for label, typed, cause, right in [
        ("Error budget", "0,001", "0,001 has a decimal comma; write 0.001", "1e-3"),
        ("Global size", "10,000", "write 10000 with no thousands separator", "n"),
        ("Shape of x", "65,536", "write 65536 with no thousands separator", "n"),
        ("n", "1 000", "thousands separators; write 1000", "1000"),
    ]:
        small.field(label).fill(typed)
        expect(page.locator("#form .fault")).to_contain_text(cause)
        expect(small.field(label)).to_have_attribute("aria-invalid", "true")
        small.field(label).fill(right)
    small.press("TOML")
    small.field("The campaign file").fill(CAMPAIGN.replace("1e-3", "0,001"))
    expect(page.locator("#toml .faulty")).to_contain_text("0,001 has a decimal comma; write 0.001")


def test_buffers_launches_loops_and_swaps_are_added_in_the_form(small, page):
    small.field("Source").fill(SMALL_KERNEL + SECOND_KERNEL)
    small.press("Repeat the launch of scale in a loop")
    small.field("Range: start, stop, step").fill("0, 6")
    small.field("New buffer").fill("before")
    small.field("New buffer").press("Enter")
    small.settle()
    small.press("Add a swap to the loop")
    small.field("One buffer of the swap").select_option("x")
    small.field("The other buffer of the swap").select_option("before")
    small.field("The kernel to add").select_option("shift")
    small.press("Add a launch")
    expect(page.locator("#form .fault")).to_have_text("the parameter 'gain' has no argument yet")
    small.field("gain double").fill("t")
    small.press("Move the launch of shift up")
    expect(page.get_by_role("button", name="Move the launch of shift up")).to_be_focused()
    small.press("Add a loop")
    assert_accessible(page)
    page.get_by_role("button", name="Remove the loop and its steps").last.click()

    campaign = small.campaign
    assert campaign["buffers"]["before"] == {"shape": ["n"]}
    scale = {"kernel": "scale", "args": ["x", "y", 0.3], "global": ["n"]}
    shift = {"kernel": "shift", "args": ["y", "t"], "global": ["n"]}
    assert campaign["steps"] == [{"for": "t", "range": [0, 6], "steps": [scale, {"swap": ["x", "before"]}, shift]}]
    expect(page.locator("#problem")).to_be_hidden()


def test_a_new_parameter_gets_its_field_and_the_source_its_colours(small, page):
    changed = SMALL_KERNEL.replace("double by", "float gain, __global const float *w, double by")
    small.field("Source").fill(f"/* {HOSTILE}\n*/\n" + changed.replace("by *", "2.5 * gain * w[i] * by *"))
    small.field("gain float").fill("2")
    small.press("New buffer w")
    campaign = small.campaign
    assert campaign["steps"][0]["args"] == ["x", "y", 2, "w", 0.3]
    assert (campaign["name"], campaign["buffers"]["w"]["shape"]) == ("small", ["n"])
    expect(page.locator("#problem")).to_be_hidden()

    expect(page.locator("#source .remark")).to_have_text([f"/* {HOSTILE}", "*/", "// Scales a vector."])
    expect(page.locator("#source .keyword").first).to_have_text("__kernel")
    expect(page.locator("#source .literal")).to_have_text(["0", "2.5"])
    expect(page.locator("#source mark")).to_contain_text(["x", "y", "gain", "w", "by"])
    expect(page.locator("#toml .literal").first).to_have_text('"small"')


def test_a_dropped_file_is_put_to_use(small, page):
    faster = SMALL_KERNEL.replace("by * x[i]", "x[i] * by")
    small.add({"scale_v2.cl": faster, "narrow.lara": ASPECT, "x.npy": npy(np.ones(4096))})
    expect(page.locator("#taken")).to_contain_text("scale_v2.cl is now the kernel, in place of scale.cl")
    expect(small.field("Source")).to_have_value(faster)
    small.add({"other.lara": ASPECT + "// other\n"})
    campaign = small.campaign
    assert (campaign["source"], campaign["aspect"]) == ("scale_v2.cl", "other.lara")
    assert campaign["buffers"]["x"] == {"shape": ["n"], "file": "x.npy"}
    expect(page.locator("#spare")).to_have_text("Not used: scale.cl, narrow.lara.")
    kernel = small.start()["kernel"]
    assert small.server.api.get(f"/kernels/{kernel}/files/scale_v2.cl").text == faster

    # A draft that nobody has edited is made anew.
    small.open()
    small.field("Source").fill(SMALL_KERNEL)
    small.settle()
    small.add({"helpers.cl": "#define TWO 2\n", "main.cl": f'#include "helpers.cl"\n{SECOND_KERNEL}'})
    assert (small.campaign["source"], small.campaign["steps"][0]["kernel"]) == ("main.cl", "shift")
    expect(page.locator("#unused")).to_be_hidden()


def test_a_dropped_file_with_no_clear_use_stops_the_start(small, page):
    small.add({"shift.cl": SECOND_KERNEL, "measured.npy": npy(np.ones(4096)), "a.h": "int a;", "README": "Hello"})
    expect(page.locator("#unused li code")).to_have_text(["shift.cl", "measured.npy", "a.h"])
    expect(page.locator("#spare")).to_have_text("Not used: README.")
    press(page, "Start the campaign")
    expect(page.locator("#problem")).to_contain_text("The campaign would ignore shift.cl and 2 more")
    expect(page.locator("#unused")).to_be_focused()
    assert_accessible(page)

    small.field("What measured.npy is for").select_option("as the reference outputs")
    small.press("Use it: measured.npy")
    small.field("What shift.cl is for").select_option("as a further source")
    small.press("Use it: shift.cl")
    campaign = small.campaign
    assert (campaign["source"], campaign["quality"]["reference"]) == (["scale.cl", "shift.cl"], "measured.npy")
    expect(page.locator("#unused li code")).to_have_text(["a.h"])
    small.press("Leave them unused")
    assert small.start()["state"] == "queued"


def test_an_edited_stored_kernel_and_aspect_become_their_next_versions(editor, page, server):
    content = f"// caf\xe9\n{SMALL_KERNEL}".replace("\n", "\r\n").encode("latin-1")
    fields = {"name": "my scaler", "options": "-DGAIN=2"}
    kernel = server.api.post("/kernels", files={"files": ("scale.cl", content)}, data=fields).json()
    text = ASPECT.replace("\n", "\r\n")
    aspect = server.api.post("/aspects", files={"file": ("a.lara", text)}, data={"name": f"only/{HOSTILE}"}).json()
    editor.open(f"/new?kernel={kernel['id']}")
    editor.field("Source").fill(editor.field("Source").input_value().replace("by *", "GAIN * by *"))
    editor.field("Aspect").select_option(aspect["id"])
    editor.field("The aspect's text").fill(ASPECT.replace("param", "vardecl"))
    editor.field("Aspect").select_option("Uniform")
    expect(editor.field("The aspect's text")).to_be_hidden()
    editor.field("Aspect").select_option(aspect["id"])
    expect(editor.field("The aspect's text")).to_be_visible()
    expect(editor.field("The aspect's text")).to_have_value(ASPECT.replace("param", "vardecl"))
    expect(page.locator("#stored-as")).to_contain_text("differs from the stored my scaler, it becomes its next version")
    campaign = editor.start()

    second = server.get(f"/kernels/{campaign['kernel']}")
    assert (second["name"], second["version"], second["options"]) == ("my scaler", 2, ["-DGAIN=2"])
    stored = server.api.get(f"/kernels/{second['id']}/files/scale.cl").content
    assert stored == content.replace(b"by *", b"GAIN * by *")
    second = server.get(f"/aspects/{campaign['aspect']}")
    assert (second["name"], second["version"], second["text"]) == (aspect["name"], 2, text.replace("param", "vardecl"))

    editor.open(f"/campaigns/{campaign['id']}/again")
    editor.field("The aspect's text").fill(ASPECT + "// third\n")
    again = editor.start()
    third = server.get(f"/aspects/{again['aspect']}")
    assert (again["kernel"], third["name"], third["version"]) == (campaign["kernel"], aspect["name"], 3)

    page.goto(f"{server.address}/kernels/{campaign['kernel']}")
    expect(page.locator(".diff .gi")).to_have_text(["+++ b/scale.cl", "+    y[i] = GAIN * by * x[i];"])
    assert_accessible(page)
    editor.field("Sources and headers").set_input_files({"name": "scale.cl", "mimeType": "", "buffer": content})
    press(page, "Store")
    expect(page.locator("h1")).to_have_text("my scaler version 3")
    assert server.get(f"/kernels/{page.url.rpartition('/')[2]}")["options"] == ["-DGAIN=2"]
    page.goto(f"{server.address}/aspects")
    assert_accessible(page)


def test_each_new_aspect_is_an_entry_of_its_own_and_a_chosen_team_is_remembered(editor, server):
    team = server.send("POST", "/teams", name="lab")
    names = []
    for number, name in enumerate(["", "", "my own"]):
        editor.open()
        editor.field("Source").fill(SECOND_KERNEL)
        if number == 0:
            editor.page.locator("#draft [name=team]").select_option("lab")
        editor.field("Aspect").select_option("own")
        editor.field("The aspect's text").fill(f"{ASPECT}// {number}\n")
        editor.field("Aspect's name").fill(name)
        aspect = server.get(f"/aspects/{editor.start()['aspect']}")
        names.append((aspect["name"], aspect["version"], aspect["team_id"]))
    assert names == [(name, 1, team["id"]) for name in ("shift.lara", "shift-2.lara", "my own")]
