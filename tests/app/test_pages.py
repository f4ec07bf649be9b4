"""The pages, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.backends import Store
from tests.mishaps import LONG, LONG_KERNEL
from tests.servers import PASSWORD, SMALL_CAMPAIGN, SMALL_KERNEL, serving
from tests.support import any_device, halfweave_json, unavailable

HOSTILE = "<img src=x onerror=alert(1)> & </script>"
expect.set_options(timeout=120_000)


@pytest.fixture
def new_page():
    """Each has cookies of its own."""
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        unavailable("the system package chromium is missing")
    trouble, own = [], ("http://127.0.0.1:", "file:", "data:", "blob:")

    def new():
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else trouble.append(dialog))
        page.on("console", lambda message: "Content Security Policy" in message.text and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield new
        browser.close()
    assert trouble == []


@pytest.fixture
def page(new_page):
    return new_page()


def click_point(page, id_):
    """With the mouse, where Plotly has drawn that variant."""
    page.locator("#speedup").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """id => {
            const plot = document.getElementById("speedup");
            const trace = plot.data.findIndex(one => one.customdata?.includes(id));
            const points = plot.querySelectorAll(".scatterlayer .trace")[trace].querySelectorAll(".point");
            const box = points[plot.data[trace].customdata.indexOf(id)].getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }""",
        id_,
    )
    page.mouse.move(x, y)
    expect(page.locator("#speedup .hovertext")).to_be_visible()
    page.mouse.click(x, y)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the kernel").click()
    return download.value.path().read_bytes()


def assert_builds(source):
    device = any_device()
    from halfweave.runner.programs import build

    assert build(device.context, source).program.kernel_names == "scale"


def test_from_an_upload_to_a_kernel_that_builds(page, desk):
    campaign = desk.write("campaign.toml", LONG.replace("small", HOSTILE))
    kernel = desk.write("scale.cl", f"// {HOSTILE}\n{LONG_KERNEL}")
    with serving(Store(desk.folder / "data")) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Upload a kernel").click()
        page.get_by_label("Campaign file").set_input_files(campaign)
        page.get_by_role("button", name="Start the campaign").click()
        expect(page.get_by_role("alert")).to_have_text("scale.cl: no such file among the campaign's files")
        page.get_by_label("The files that it names").set_input_files(kernel)
        page.get_by_role("button", name="Start the campaign").click()

        points = page.locator("#speedup .scatterlayer .point")
        expect(points.first).to_be_visible()
        expect(page.locator("#state")).to_have_text("running")
        early = points.count()
        expect(page.locator("#state")).to_have_text("done")
        assert early < 256 <= points.count()
        expect(page.locator("h1")).to_contain_text(HOSTILE)
        expect(page.locator("#speedup")).to_contain_text("budget 1.00e-03")
        expect(page.locator("#speedup .legend")).to_contain_text("original")
        expect(page.locator("#no-energy")).to_contain_text("this machine shows no RAPL counters")

        id_ = page.url.rpartition("/")[2]
        results = server.results(id_)
        click_point(page, results["original"])
        expect(page.locator("#variant h2")).to_contain_text("original")
        # Neighbours may hide one another, so which variant the click gives is read from the page.
        click_point(page, max(results["variants"], key=lambda one: one["error"])["id"])
        expect(page.locator("#variant .formats")).to_contain_text("double → bfloat16")
        expect(page.locator("#variant .diff")).to_contain_text("hw_bfloat16")
        shown = page.locator("#variant h2 code").inner_text()
        source = downloaded(page)
        assert source == server.api.get(f"/campaigns/{id_}/variants/{shown}/source").content
        assert_builds(source)

        page.get_by_role("link", name="Campaigns").click()
        expect(page.get_by_role("row").last).to_contain_text(HOSTILE)


def test_a_team_from_an_invitation_to_a_shared_link(new_page, tmp_path):
    def press(page, name):
        page.get_by_role("button", name=name).click()

    def secret(page):
        field = page.get_by_label("It is not shown again").filter(visible=True)
        expect(field).not_to_be_empty()
        return field.input_value()

    owner, member, guest = new_page(), new_page(), new_page()
    with serving(Store(tmp_path), "--no-worker") as server:
        owner.goto(server.link)
        owner.get_by_role("link", name="Teams").click()
        owner.get_by_label("Whom it is for").fill(HOSTILE)
        press(owner, "Make an invitation")
        member.goto(secret(owner))
        expect(owner.get_by_role("row").last).to_contain_text(HOSTILE)
        member.get_by_label("A name or an email").fill("Admin")
        member.get_by_label("Password").fill(PASSWORD)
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
        expect(member.get_by_role("status")).to_contain_text("Waiting for a worker")
        press(member, "Pause")
        expect(member.locator("#state")).to_have_text("paused")
        with server.worker():
            press(member, "Resume")
            expect(member.locator("#state")).to_have_text("done")
        best = server.results(id_)["best"]
        press(member, f"Make {best} the team's choice")
        member.get_by_label("Your comment").fill(HOSTILE)
        member.get_by_label("on the variant").check()
        press(member, "Comment")
        expect(member.locator(".comment")).to_contain_text(f"member@example.org on {best}")
        expect(member.locator(".comment p")).to_have_text(HOSTILE)

        press(member, "Make a link")
        guest.goto(link := secret(member))
        expect(guest.locator("#choice")).to_contain_text(f"is {best}, marked by member@example.org")
        assert_builds(downloaded(guest))
        assert "onerror" not in guest.content()
        assert guest.locator("form").count() == 0
        press(member, "Revoke")
        expect(member.get_by_role("button", name="Revoke")).to_have_count(0)
        guest.goto(link)
        expect(guest.locator("main")).to_contain_text("This link has expired, or was revoked.")

        member.get_by_role("link", name="Run again").click()
        text = member.get_by_label("campaign.toml")
        expect(text).to_have_value(SMALL_CAMPAIGN)
        text.fill(SMALL_CAMPAIGN.replace("small", "second"))
        press(member, "Start the campaign")
        expect(member.locator("h1")).to_contain_text("second")
        press(member, "Delete")
        expect(member.locator("#list tbody tr")).to_have_count(1)

        member.get_by_role("link", name="API").click()
        expect(member.get_by_text("Pause Campaign")).to_be_visible()


def test_the_report_needs_no_server(page, desk):
    desk.write("scale.cl", f"// {HOSTILE}\n{SMALL_KERNEL}")
    campaign = desk.write("campaign.toml", SMALL_CAMPAIGN.replace("small", HOSTILE))
    results = halfweave_json("tune", campaign, "--report", desk.folder / "report.html")
    page.goto((desk.folder / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator("#variant h2")).to_contain_text(results["best"])
    click_point(page, max(results["variants"], key=lambda one: one["error"])["id"])
    expect(page.locator("#variant .diff")).to_contain_text("hw_half")
    assert_builds(downloaded(page))

    expect(page.locator("#summary .findings")).to_contain_text("It holds on other inputs (seed 1; seed 2)")
    row = page.locator("#why tr", has_text="scale.by")
    expect(row).to_contain_text("0.3 to 0.3")
    row.get_by_role("button").click()
    expect(page.locator("#variant .formats strong")).to_have_count(1)
    expect(page.locator("#variant .findings")).to_contain_text("The worst element is y[")
