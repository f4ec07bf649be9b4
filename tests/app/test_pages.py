"""The ways through the pages, in Chromium. Any console error, or request to another host, fails a test."""

import io
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import halfweave
from tests.browsers import HOSTILE, assert_accessible, click_point, downloaded, press
from tests.mishaps import LONG_KERNEL
from tests.servers import PASSWORD, SMALL_CAMPAIGN, SMALL_KERNEL, serving
from tests.stores import Store
from tests.support import any_device, halfweave_json

pytestmark = pytest.mark.slow


def assert_builds(source):
    device = any_device()

    assert device.context.compile(source).native.kernel_names == "scale"


def test_from_a_pasted_kernel_to_a_download_that_builds(page, desk):
    def field(label):
        return page.get_by_label(label, exact=True)

    kernel = f"// {HOSTILE}\n{LONG_KERNEL}"
    with serving(Store(desk.folder / "data")) as server:
        page.goto(server.link)
        assert_accessible(page)
        held = []
        page.route("**/editor.js", lambda route: held.append(route), times=1)
        page.get_by_role("link", name="Paste a kernel").click()
        expect(field("Source")).not_to_be_editable()  # what it took now would be lost
        while not held:
            page.wait_for_timeout(50)
        held[0].continue_()
        field("Source").fill(kernel.replace("by * x", "bye * x"))
        expect(page.locator("#source .faulty")).to_contain_text("double scaled = bye")
        field("Source").fill(kernel)
        expect(page.locator("#source mark")).to_have_text(["x", "y", "by", "scaled"])
        expect(page.locator("#space")).to_contain_text("gives 81 variants")

        field("Aspect").select_option("own")
        field("The aspect's text").fill("aspectdef A\n select param end\n apply exec tun(); end\nend")
        expect(page.locator("#aspect .faulty")).to_contain_text("did you mean 'tune'")
        field("The aspect's text").fill("aspectdef A\n select param end\n apply exec tune(); end\nend")
        expect(page.locator("#space")).to_have_text("3 of 4 sites may change, which gives 27 variants.")
        expect(page.locator("#sites .quiet")).to_have_text("scale.scaled stays double")

        field("Name").fill(HOSTILE)
        field("n").fill("4096")
        field("Formats").fill("double, float, half, bfloat16")
        page.get_by_label("Strategy").select_option("exhaustive")
        field("Shape of y").fill("m")
        expect(field("Shape of y")).to_have_attribute("aria-invalid", "true")
        assert_accessible(page)
        page.reload()
        expect(field("Source")).to_have_value(kernel)
        field("New constant").fill("m = n - 4")
        field("New constant").press("Enter")
        expect(field("m")).to_have_value("n - 4")
        press(page, "Start the campaign")
        expect(page.locator("#form .fault")).to_contain_text("the original writes y[4092] at scale.cl:7")

        press(page, "TOML")
        expect(page.locator("#toml .faulty")).to_contain_text("y = {")
        field("The campaign file").fill(field("The campaign file").input_value().replace("n - 4", "n"))
        page.get_by_label("Add files").set_input_files(desk.write("x.npy", np.linspace(1, 2, 4096)))
        press(page, "Form")
        expect(field("m")).to_have_value("n")
        field("File of x").select_option("x.npy")
        press(page, "Start the campaign")

        expect(page.locator("#state")).to_have_text("done")
        expect(page.locator("h1")).to_contain_text(HOSTILE)
        expect(page.locator("#speedup")).to_contain_text("budget 1.00e-03")
        expect(page.locator("#no-energy")).to_contain_text("this machine shows no RAPL counters")
        (campaign,) = server.get("/campaigns")
        results = server.results(campaign["id"])
        assert len(results["variants"]) == 64
        expect(page.locator("#verdict")).to_contain_text(campaign["verdict"][-40:])  # caveats stand above it
        # Neighbours may hide one another, so which variant the click gives is read from the page.
        click_point(page, max(results["variants"], key=lambda variant: variant["error"])["id"])
        expect(page.locator("#diff")).to_contain_text("hw_bfloat16")
        shown = page.locator("#variant h2 code").inner_text()
        source = downloaded(page)
        assert source == server.api.get(f"/campaigns/{campaign['id']}/variants/{shown}/source").content
        assert_builds(source)
        assert "scale_host.h" in zipfile.ZipFile(io.BytesIO(downloaded(page, "Download this export"))).namelist()

        expect(page.locator("#energy-title")).to_have_text("Error against estimated energy")
        page.get_by_role("link", name="Devices").click()
        expect(page.locator(".profile")).to_contain_text("G operations a second")
        assert_accessible(page)
        page.go_back()
        page.get_by_role("link", name="scale.lara@1").click()
        expect(page.locator("#list")).to_contain_text(HOSTILE)
        page.goto(f"{server.address}/new")
        expect(field("Source")).to_be_empty()
        press(page, "Start Jacobi solver")
        expect(page.locator("h1")).to_contain_text("Jacobi solver")
        expect(page.locator("#speedup .point").first).to_be_visible()
        expect(page.locator("#state")).to_have_text("running")


def test_a_projects_files_are_told_apart_and_each_tab_keeps_its_own_draft(page, desk):
    texts = {"Makefile": "all:", "pyproject.toml": "[project]", "scale.cl": SMALL_KERNEL}
    with serving(Store(desk.folder / "data"), "--no-worker") as server:
        page.goto(server.link)
        page.goto(f"{server.address}/new")
        page.get_by_label("Add files").set_input_files([desk.write(*pair) for pair in texts.items()])
        expect(page.locator("#space")).to_contain_text("3 of 3 sites may change")
        expect(page.get_by_label("Source", exact=True)).to_have_value(SMALL_KERNEL)
        page.evaluate("localStorage.setItem(localStorage.key(0), 'what another tab has written')")
        page.reload()
        expect(page.get_by_label("Source", exact=True)).to_have_value(SMALL_KERNEL)
        expect(page.locator("#space")).to_contain_text("3 of 3 sites may change")


def test_a_team_from_an_invitation_to_a_shared_link(new_page, tmp_path):
    def secret(page):
        field = page.get_by_label("It is not shown again").filter(visible=True)
        expect(field).not_to_be_empty()
        return field.input_value()

    owner, member, guest = new_page(), new_page(), new_page()
    with serving(Store(tmp_path), "--no-worker") as server:
        owner.goto(server.link)
        owner.get_by_role("link", name="Teams").click()
        owner.get_by_label("Who it is for").fill(HOSTILE)
        press(owner, "Make an invitation")
        member.goto(secret(owner))
        expect(owner.get_by_role("row").last).to_contain_text(HOSTILE)
        member.get_by_label("A name or an email").fill("Admin")
        member.get_by_label("Password").fill(PASSWORD)
        member.refusals = 1
        press(member, "Make an account")
        expect(member.get_by_role("alert")).to_have_text("name: there is a user 'admin' already")
        member.get_by_label("A name or an email").fill("member@example.org")
        press(member, "Make an account")
        press(member, "Sign out")
        member.wait_for_url("**/sign-in")

        id_ = server.submit()
        member.goto(f"{server.address}/campaigns/{id_}")
        member.get_by_label("Name").fill("member@example.org")
        member.get_by_label("Password").fill(PASSWORD)
        press(member, "Sign in")
        expect(member.locator("#message")).to_contain_text("Waiting for a worker")
        press(member, "Pause")
        expect(member.locator("#state")).to_have_text("paused")
        with server.worker():
            press(member, "Resume")
            expect(member.locator("#state")).to_have_text("done")
        best = server.results(id_)["best"]
        member.goto(f"{server.address}/campaigns/{id_}#variant={best}")
        press(member, f"Make {best} the team's choice")
        member.get_by_label("Your comment").fill(HOSTILE)
        member.get_by_label("on the variant").check()
        press(member, "Comment")
        expect(member.locator(".comment")).to_contain_text(f"member@example.org on {best}")
        expect(member.locator(".comment p")).to_have_text(HOSTILE)

        press(member, "Make a link")
        link = secret(member)
        guest.goto(link)
        expect(guest.locator("#choice")).to_contain_text(f"is {best}, marked by member@example.org")
        assert_builds(downloaded(guest))
        assert "onerror" not in guest.content()
        assert guest.locator("form").count() == 0
        guest.get_by_text("Export", exact=True).click()
        assert downloaded(guest, "CSV").startswith(b"id,status,")
        assert_accessible(guest)
        guest.get_by_role("link", name="All about it").click()
        expect(guest.locator("#command")).to_contain_text("halfweave run campaign.toml")
        assert_builds(downloaded(guest))
        press(member, "Revoke")
        expect(member.get_by_role("button", name="Revoke")).to_have_count(0)
        guest.refusals = 1
        guest.goto(link)
        expect(guest.locator("main")).to_contain_text("This link has expired, or was revoked.")

        member.get_by_role("link", name="Run again").click()
        press(member, "TOML")
        text = member.get_by_label("The campaign file")
        expect(text).to_have_value(SMALL_CAMPAIGN)
        text.fill(SMALL_CAMPAIGN.replace("small", "second"))
        press(member, "Start the campaign")
        expect(member.locator("#trial")).to_contain_text("Waiting for")
        press(member, "Start without the trial")
        expect(member.locator("h1")).to_contain_text("second")
        press(member, "Delete")
        expect(member.locator("#list tbody tr")).to_have_count(1)

        for name in ("Teams", "Devices", "member@example.org"):
            member.get_by_role("link", name=name).click()
            expect(member.locator("h1")).not_to_have_text("Campaigns")
            member.wait_for_load_state()
            assert_accessible(member)
        member.get_by_role("link", name="API", exact=True).click()
        expect(member.get_by_text("Pause Campaign")).to_be_visible()


@pytest.mark.quiet
def test_the_report_needs_no_server_and_shows_in_a_notebook(page, desk):
    desk.write("scale.cl", f"// {HOSTILE}\n{SMALL_KERNEL}")
    text = SMALL_CAMPAIGN.replace("small", HOSTILE).replace("shape = [65536]", "shape = [256, 256]")
    report, archive = desk.folder / "report.html", desk.folder / "all.zip"
    results = halfweave_json("tune", desk.write("campaign.toml", text), "--report", report, "--save", archive)
    page.goto(report.as_uri())
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#variant h2")).to_contain_text(results["best"])
    expect(page.locator("#findings")).to_contain_text("It holds on other inputs (seed 1; seed 2)")
    click_point(page, max(results["variants"], key=lambda variant: variant["error"])["id"])
    expect(page.locator("#diff")).to_contain_text("hw_half")
    assert_builds(downloaded(page))

    site = page.locator("#why .site", has_text="scale.by")
    expect(site.get_by_text("0.3", exact=True)).to_be_visible()
    site.get_by_role("button").click()
    expect(page.locator("#variant .formats strong")).to_have_count(1)
    expect(page.locator("#variant .host tbody")).to_contain_text("round it to half, and pass that as float")
    expect(page.locator("#command")).to_have_text("halfweave run campaign.toml --set scale.by=half")

    page.goto(desk.write("notebook.html", halfweave.load(archive)._repr_html_()).as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator("#speedup .point").first).to_be_visible()
    frame.get_by_label("Budget, NRMSE").fill("0")
    frame.get_by_label("Budget, NRMSE").press("Enter")
    expect(frame.locator("#verdict")).to_contain_text("The original has NRMSE 0.")
