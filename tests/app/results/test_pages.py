"""A campaign's pages, on made-up results that have one of each kind of variant."""

import pytest
from playwright.sync_api import expect

from halfweave.export.archive import write_archive
from tests.browsers import HOSTILE, assert_accessible, click_point, press
from tests.report.made_up import IDS, record
from tests.servers import serving
from tests.stores import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up")
    with serving(Store(folder / "data"), "--no-worker") as server:
        made, server.archive = record(folder), folder / "second.zip"
        first = folder / "first.zip"
        write_archive(first, made)
        made.files["scale.cl"].write_text(made.files["scale.cl"].read_text().replace("by * x[i]", "x[i] * by"))
        write_archive(server.archive, made)
        id_ = server.api.post("/archives", files={"file": first.read_bytes()}, data={"tags": "<b>"}).json()["id"]
        server.page = f"{server.address}/campaigns/{id_}"
        yield server


@pytest.fixture
def page(new_page, server):
    page = new_page(viewport={"width": 1280, "height": 1400})
    page.goto(server.link)
    page.goto(server.page)
    expect(page.locator("#energy .point").first).to_be_visible()
    return page


def expect_listed(page, *names):
    expect(page.locator("#table tbody button")).to_have_text([IDS[name] for name in names])


def drawn(page, role, plot="speedup"):
    return page.evaluate(f"document.getElementById('{plot}').data.find((trace) => trace.meta === '{role}').customdata")


def test_the_slider_picks_again_and_the_address_holds_the_view(page):
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text("Best: 2.00× (1.90–2.10) as fast as the original at NRMSE 1.00e-05 (budget")
    expect(verdict).to_contain_text(f"with half: {HOSTILE}; float: x, y.")
    assert (drawn(page, "unsafe"), drawn(page, "emulated")) == ([IDS["unsafe"]], [IDS["emulated"]])
    expect(page.locator("#speedup .xtick").last).to_have_text("0")
    expect(page.locator("#why .chip.bad")).to_have_text(["half not finite", "half crashed"])
    assert_accessible(page)

    page.get_by_label("Budget slider").press("End")
    expect(verdict).to_contain_text("3.00×")
    expect(page.locator("#findings")).to_contain_text("with NRMSE 0.05 at worst")
    # The best's own error is within this, and its error on the other inputs is not.
    page.get_by_label("Budget, NRMSE").fill("1.5e-5")
    page.get_by_label("Budget, NRMSE").press("Enter")
    expect(verdict).to_contain_text("1.50×")
    expect(page.locator("#variant h2")).to_contain_text(IDS["careful"])
    page.get_by_label("Which variants").select_option("budget")
    page.get_by_role("button", name="Speedup (95%").press("Enter")
    page.wait_for_url("**sort=-speedup")
    expect(page.get_by_role("button", name="Speedup (95%")).to_be_focused()

    page.reload()
    expect_listed(page, "careful", "original")
    expect(page.locator("#energy")).to_contain_text("budget 1.50e-05")
    assert (drawn(page, "best", "energy"), drawn(page, "unsafe")) == ([IDS["careful"]], [IDS["best"]])
    press(page, "Back to the campaign's own")
    expect_listed(page, "emulated", "best", "careful", "frugal", "original")


def test_the_plots_and_the_table_follow_each_other(page):
    click_point(page, IDS["frugal"], "energy")
    page.wait_for_url(f"**variant={IDS['frugal']}")
    assert drawn(page, "chosen") == [IDS["frugal"]]
    expect(page.locator("#table [aria-current] button")).to_have_text(IDS["frugal"])
    page.locator("#table tr", has_text=IDS["best"]).hover()
    for plot in ("speedup", "energy"):
        expect(page.locator(f"#{plot}-readout")).to_contain_text(f"half: {HOSTILE}")

    box = page.locator("#speedup .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 100, steps=3)
    page.mouse.up()
    expect_listed(page, "original", "careful")
    page.wait_for_url("**zoom=*")
    assert page.evaluate("energy.layout.xaxis.range") == page.evaluate("speedup.layout.xaxis.range")
    press(page, "zoom out")
    click_point(page, IDS["overflows"])
    expect_listed(page, "unsafe", "overflows", "crashes")
    expect(page.locator("#variant .notice")).to_have_text(f"Not finite: {HOSTILE}")


def test_a_variants_page(page):
    page.get_by_role("link", name="All about it").click()
    for drawing in (".barlayer .point", ".heatmaplayer image", ".scatterlayer .point"):
        expect(page.locator(drawing).first).to_be_attached()
    expect(page.locator("#variant")).to_contain_text("y: 1 of its 12 values equal the reference's")
    expect(page.locator("#command")).to_contain_text(f"--set x=float --set y=float --set '{HOSTILE}=half'")
    assert_accessible(page)


def test_two_versions_of_a_kernel_in_the_library_and_on_one_plot(page, server):
    page.goto(f"{server.address}/new")
    page.get_by_label("An archive").set_input_files(server.archive)
    press(page, "Upload")
    page.get_by_role("link", name="scale.cl@2").click()
    expect(page.locator(".diff .gi").last).to_contain_text("y[i] = x[i] * by;")
    expect(page.locator(".source")).to_contain_text(HOSTILE)
    assert_accessible(page)
    for box in page.get_by_role("checkbox").all():
        box.check()
    press(page, "Compare the ticked ones")
    expect(page.locator(".legendtext")).to_have_text(["scale.cl@2", "scale.cl@1"])
    press(page, "By time")
    expect(page.locator(".ytitle")).to_have_text("Time of a pass (ms)")
    assert_accessible(page)

    page.get_by_role("link", name="Kernels").click()
    expect(page.locator("tbody .number").first).to_have_text("2")
    page.get_by_role("link", name="Campaigns", exact=True).click()
    page.get_by_role("link", name="#<b>").click()
    expect(page.locator("#list tbody tr")).to_have_count(1)
    assert_accessible(page)


def test_the_roofline_is_drawn_with_its_sentence(page):
    expect(page.locator("#limits")).to_contain_text("Neither memory-bound nor compute-bound. The original reaches 6%")
    expect(page.locator("#limits .legend")).to_contain_text("limit in half")
