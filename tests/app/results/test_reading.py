"""What a reader sees at a glance, on made-up results of a product whose speedup is mostly from vectors."""

import csv
import io
import json
import zipfile

import pytest
from playwright.sync_api import expect

from halfweave.export.archive import write_archive
from tests.browsers import assert_accessible, downloaded, press
from tests.report.made_up_product import IDS, SLOWER_AND_SMALLER, VARIANTS, record
from tests.servers import serving
from tests.stores import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("product")
    with serving(Store(folder / "data"), "--no-worker") as server:
        server.archive = folder / "product.zip"
        write_archive(server.archive, record(folder))
        server.campaign = uploaded(server, server.archive.read_bytes())
        yield server


def uploaded(server, archive):
    return server.api.post("/archives", files={"file": archive}, data={"tags": "paper"}).raise_for_status().json()["id"]


@pytest.fixture
def page(new_page, server):
    page = new_page()
    page.goto(server.link)
    page.goto(f"{server.address}/campaigns/{server.campaign}")
    expect(page.locator("#energy .point").first).to_be_visible()
    return page


def tile(page, key, within="#headline"):
    return page.locator(f"{within} [data-tile={key}]")


def row(page, name):
    return page.locator(f"#table tr[data-variant='{IDS[name]}']")


def exported(content):
    with zipfile.ZipFile(io.BytesIO(content)) as files:
        return json.loads(files.read("interface.json")), files.read("CHANGES.md").decode()


def test_the_verdict_is_large_figures_then_the_changes_then_one_way_to_ship(page):
    expect(page.locator("#verdict-title")).to_have_text(f"Best variant {IDS['best']}")
    expect(page.locator("#headline .tile .value")).to_have_text(["76.00×", "4.00e-04", "38%", "1%", "0.90×", "Proven"])
    expect(tile(page, "speedup")).to_contain_text("1.90× of it from precision")
    expect(tile(page, "error")).to_contain_text("budget 1.00e-03: met")
    expect(tile(page, "energy")).to_contain_text("estimated")
    for value in page.locator("#headline .tile .value").all():
        assert value.bounding_box()["height"] < 50, "a figure is broken across lines"
    tops = [page.locator(part).bounding_box()["y"] for part in ("#headline .tiles", "#what-changes", "#speedup")]
    assert tops == sorted(tops)
    expect(page.locator("#summary .button")).to_have_text(["Download the export"])
    expect(page.locator("#ship")).to_be_in_viewport()
    assert exported(downloaded(page, "Download the export"))[0]["variant"]["id"] == IDS["best"]
    assert_accessible(page)


def test_the_kernels_the_growth_the_program_and_the_range_have_their_places(page):
    expect(page.locator("#kernels tr", has_text="multiply").locator(".share")).to_have_text([" 90%", " 40%"])
    expect(tile(page, "error")).to_contain_text("still grows at launch 40")
    expect(page.locator("#growth .point")).to_have_count(2)
    expect(tile(page, "program")).to_contain_text("slower: 0.85–0.95")
    expect(tile(page, "program")).to_contain_text("the kernels take 9% of it")
    # 32,767 steps of 2^-10 on either side of 300, rounded inwards.
    expect(page.locator("#what-changes")).to_contain_text("It needs x from 268.1 to 331.9")


def test_one_variant_has_one_time(page, server):
    expect(row(page, "best").locator("td", has_text="ms")).to_have_text(["11.1 ms", "844 ms"])
    expect(page.locator("#time")).to_have_text("11.1 ms")
    results = f"/campaigns/{server.campaign}/results"
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(server.api.get(f"{results}?as=csv").text))}
    variants = {variant["id"]: variant for variant in server.api.get(results).json()["variants"]}
    assert float(rows[IDS["best"]]["seconds"]) == variants[IDS["best"]]["seconds"] == 0.0111
    page.goto(f"{server.address}/compare?campaign={server.campaign}&by=time")
    expect(page.locator("tbody")).to_contain_text("11.1 ms")


def test_a_wide_interval_does_not_flatten_a_plot_and_no_label_covers_a_point(page, server):
    highest = "(plot) => plot._fullLayout.yaxis.range[1]"
    assert 90 < page.locator("#speedup").evaluate(highest) < 120
    row(page, "noisy").hover()
    expect(page.locator("#speedup-readout")).to_contain_text("speedup 2.00× (1.50–4000.00)")
    expect(page.locator("#speedup .spikeline").first).to_be_attached()
    expect(page.locator(".hovertext")).to_have_count(0)
    area, label, legend = (
        page.locator(f"#speedup {part}").bounding_box() for part in (".nsewdrag", ".shape-label-text", ".legend")
    )
    assert label["y"] + label["height"] <= area["y"] + 1 and legend["y"] > area["y"] + area["height"]
    page.goto(f"{server.address}/compare?campaign={server.campaign}")
    assert 90 < page.locator("#compared .drawn.js-plotly-plot").evaluate(highest) < 120


def test_the_diff_opens_on_the_authors_code(page):
    press(page, "See the diff")
    expect(page.locator("#diff .gi", has_text=f"by * x[i] /* {IDS['best']} */")).to_be_in_viewport()
    expect(page.locator("#diff")).not_to_contain_text("typedef")
    expect(page.locator("#definitions summary")).to_contain_text("81 lines")


def test_the_sliders_budget_goes_along_to_the_export_and_the_variants_page(page):
    page.get_by_label("Budget, NRMSE").fill("0.01")
    page.get_by_label("Budget, NRMSE").press("Enter")
    expect(page.locator("#variant h2")).to_contain_text(IDS["coarse"])
    expect(tile(page, "error", "#variant")).to_contain_text("budget 0.01: met")
    interface, changes = exported(downloaded(page, "Download the export"))
    assert (interface["variant"]["id"], interface["budget"], interface["variant"]["proven"]) == (
        IDS["coarse"],
        0.01,
        True,
    )
    assert (
        "**Proven" in changes and "for a budget of 0.01" in changes and "campaign's own budget is 1.00e-03" in changes
    )

    page.get_by_role("link", name="All about it").click()
    expect(page.locator("#standing")).to_contain_text("Proven")
    expect(page.locator("#variant h2 .tag")).to_contain_text(["best", "proven"])
    assert exported(downloaded(page, "Download this export"))[0]["budget"] == 0.01
    page.locator("h1 a").click()
    expect(page.get_by_label("Budget, NRMSE")).to_have_value("0.01")


def test_why_says_that_ranges_are_missing_and_lists_each_buffer(page):
    expect(page.locator("#about-ranges")).to_contain_text("The ranges of the values are missing")
    expect(page.locator("#why .site .buffers code")).to_have_text(["x", "x_next", "x_before"])


def assert_on_a_phones_screen(*parts):
    for part in parts:
        expect(part).to_be_visible()
        box = part.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= 390


def test_results_and_tags_are_on_a_phones_screen_and_in_the_lists_columns(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    best = row(page, "best")
    assert_on_a_phones_screen(best.get_by_text("76.00×"), best.get_by_text("4.00e-04"), *best.locator(".tag").all())

    page.goto(server.address)
    listed = page.locator("#list tr", has=page.locator(f"[href='/campaigns/{server.campaign}']"))
    expect(listed.locator("td.number")).to_contain_text(["76.00×", "1.90×", "4.00e-04", "38%"])
    shown = [
        listed.get_by_text(text, exact=False).locator("visible=true")
        for text in ("76.00×", "1.90×", "4.00e-04", "#paper", "proven")
    ]
    assert_on_a_phones_screen(*shown)
    assert_accessible(page)


def test_the_teams_choice_leads_the_page_and_is_marked_in_every_export(page, server):
    id_, chosen = uploaded(server, server.archive.read_bytes()), IDS["coarse"]
    address = f"/campaigns/{id_}"
    page.goto(server.address + address)
    expect(page.locator("#verdict-title")).to_contain_text(IDS["best"])
    server.api.put(f"{address}/choice", json={"variant": chosen, "budget": 0.01}).raise_for_status()

    expect(page.locator("#verdict-title")).to_have_text(f"The team's choice {chosen}")
    expect(page.locator("#headline")).to_contain_text(f"the best is {IDS['best']}")
    expect(page.locator("#variant h2")).to_contain_text(chosen)
    expect(row(page, "coarse").locator(".tag.chosen")).to_have_text("team's choice")
    expect(page.locator("#speedup .legend")).to_contain_text("team's choice")
    interface, changes = exported(downloaded(page, "Download the export"))
    assert (interface["variant"]["id"], interface["chosen_by"], interface["budget"]) == (chosen, "admin", 0.01)
    assert "This is the team's choice, marked by admin." in changes
    assert_accessible(page)

    assert server.api.get(f"{address}/results").json()["choice"] == {"variant": chosen, "by": "admin", "budget": 0.01}
    rows = csv.DictReader(io.StringIO(server.api.get(f"{address}/results?as=csv").text))
    assert [row["id"] for row in rows if row["is_choice"] == "true"] == [chosen]
    t4 = server.api.get(f"{address}/results?as=t4").json()["results"]
    flagged = [result for result in t4 if any(figure["name"] == "team_choice" for figure in result["measurements"])]
    assert [result["configuration"]["format:y"] for result in flagged] == ["half"]
    archive = server.api.get(f"{address}/archive").content
    with zipfile.ZipFile(io.BytesIO(archive)) as files:
        assert json.loads(files.read("shipped/interface.json"))["variant"]["id"] == chosen
    assert server.api.get(f"/campaigns/{uploaded(server, archive)}").json()["choice"] == chosen

    report = server.archive.with_name("report.html")
    page.locator(".menu summary").click()
    report.write_bytes(downloaded(page, "Report"))
    page.goto(server.address)
    listed = page.locator("#list tr", has=page.locator(f"[href='{address}']"))
    expect(listed).to_contain_text("team's choice")
    expect(listed).to_contain_text("90.00×")
    page.goto(report.as_uri())
    expect(page.locator("#verdict-title")).to_have_text(f"The team's choice {chosen}")
    assert exported(downloaded(page, "Download the export"))[0]["chosen_by"] == "admin"


def test_where_nothing_is_faster_a_variant_that_saves_memory_is_shown_at_once(page, server, tmp_path):
    write_archive(tmp_path / "r.zip", record(tmp_path, variants=[VARIANTS["original"], SLOWER_AND_SMALLER]))
    page.goto(f"{server.address}/campaigns/{uploaded(server, (tmp_path / 'r.zip').read_bytes())}")
    expect(page.locator("#verdict-title")).to_have_text("Keep the original")
    expect(page.locator("#smaller")).to_contain_text("takes 1 KiB where the original takes 4 KiB, and runs at 0.60×")
    page.locator("#smaller button").click()
    expect(page.locator("#variant h2")).to_contain_text(SLOWER_AND_SMALLER.key)
