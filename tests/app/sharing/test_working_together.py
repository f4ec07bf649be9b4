"""Two colleagues on one campaign: comments, the team's choice, tags, links, and the buttons that control it."""

import pytest
from playwright.sync_api import expect

from tests.app.fake_worker import FakeWorker, id_of
from tests.app.made_up_campaign import LONG_LEASES, at_work, faster, finished, signed_in
from tests.browsers import assert_accessible, press
from tests.servers import browser, problem, serving

pytestmark = pytest.mark.slow

GOOD, BETTER = faster(1.5, x="half"), faster(2.5, x="half", y="half")


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, "--no-worker", env=LONG_LEASES) as server:
        yield server


@pytest.fixture(scope="module")
def ana(server):
    return server.team("lab", "ana")


@pytest.fixture(scope="module")
def ben(ana):
    return ana.invite("ben", "lab", "member")


def show(page, variant):
    page.evaluate("(id) => (location.hash = `variant=${id}`)", id_of(variant))
    expect(page.locator("#variant h2 code")).to_have_text(id_of(variant))


def stop_asking_for_news(page, route):
    """The page stays as it is, like one on a laptop that has just woken up."""
    with page.expect_request(f"**/api/v1{route}"):
        page.route(f"**/api/v1{route}", lambda _: None)


def test_a_choice_advances_the_revision_and_the_worker_goes_on(server, ana):
    id_ = ana.submit()
    worker, route = at_work(server, id_, GOOD), f"/campaigns/{id_}"
    before = ana.get(route)["revision"]
    chosen = ana.send("PUT", f"{route}/choice", variant=id_of(GOOD), budget=0.01)
    assert (chosen["revision"], chosen["choice_budget"]) == (before + 1, 0.01)
    assert worker.report(wanted=[id_of(BETTER)])["granted"] == [id_of(BETTER)]
    ana.send("DELETE", f"{route}/choice")
    assert worker.report(measured=[BETTER])["measurements"] == []
    ana.send("PUT", f"{route}/choice", variant=id_of(BETTER))
    worker.report(end={"stopped": "exhausted"})
    ended = ana.get(route)
    assert (ended["state"], ended["progress"]["measured"], ended["choice_budget"]) == ("done", 3, None)
    assert len(ana.results(id_)["variants"]) == 3


def test_a_choice_does_not_call_back_a_worker_that_had_nothing_to_do(server, ana):
    id_ = ana.submit()
    at_work(server, id_, GOOD).report(wanted=[id_of(BETTER)])
    second = FakeWorker(server, "second")
    assert second.claim() == id_
    second.report()
    second.report(end={"crowded": True})
    ana.send("PUT", f"/campaigns/{id_}/choice", variant=id_of(GOOD))
    assert second.claim() is None
    ana.send("POST", f"/campaigns/{id_}/cancel")


def test_only_the_choice_that_was_seen_is_replaced_or_withdrawn(server, ana, ben):
    route = f"/campaigns/{finished(server, ana.submit(), GOOD, BETTER)}/choice"
    ben.send("PUT", route, variant=id_of(BETTER), replaces="")
    for seen in ("", id_of(GOOD)):
        refusal = ana.api.put(route, json={"variant": id_of(GOOD), "replaces": seen})
        assert f"ben has chosen {id_of(BETTER)}" in problem(refusal, 409)
    problem(ana.api.delete(route, params={"variant": id_of(GOOD)}), 409)
    assert ana.send("PUT", route, variant=id_of(GOOD), replaces=id_of(BETTER))["chosen_by"] == "ana"
    assert [ben.api.delete(route, params={"variant": id_of(GOOD)}).status_code for _ in range(2)] == [204, 204]


def test_a_comment_stays_on_the_ticked_variant_when_the_page_moves_on(server, ana, page):
    id_ = ana.submit()
    worker = at_work(server, id_, GOOD)
    signed_in(page, server, "ana", f"/campaigns/{id_}")
    expect(page.locator("#variant h2 code")).to_have_text(id_of(GOOD))
    page.get_by_label("on the variant").check()
    page.get_by_label("Your comment").fill("Good enough")
    worker.measure(BETTER)
    expect(page.locator("#variant h2 code")).to_have_text(id_of(BETTER))
    expect(page.get_by_label(f"on the variant {id_of(GOOD)}")).to_be_checked()
    press(page, "Comment")
    expect(page.locator(".comment")).to_contain_text(f"ana on {id_of(GOOD)}")
    assert [comment["variant"] for comment in ana.get(f"/campaigns/{id_}/comments")] == [id_of(GOOD)]
    expect(page.get_by_label(f"on the variant {id_of(BETTER)}")).not_to_be_checked()
    ana.send("POST", f"/campaigns/{id_}/cancel")


def test_what_a_colleague_does_appears_and_what_is_typed_stays(server, ana, ben, page):
    route = f"/campaigns/{finished(server, ana.submit(tags='draft, old'), GOOD, BETTER)}"
    signed_in(page, server, "ana", route)
    expect(page.locator("#variant h2 code")).to_be_visible()
    page.get_by_label("Your comment").fill("half a thought")
    page.get_by_label("Tags, with commas").fill("draft, mine")
    page.locator("#campaign").get_by_text("Export", exact=True).click()

    comment = ben.send("POST", f"{route}/comments", text="Have a look")["id"]
    expect(page.locator(".comment p")).to_have_text("Have a look")
    ben.send("DELETE", f"{route}/comments/{comment}")
    ben.send("PUT", f"{route}/choice", variant=id_of(GOOD), budget=0.02)
    ben.send("PUT", f"{route}/tags", tags="draft, old, his")
    expect(page.locator("#tags")).to_contain_text("#his")
    expect(page.locator(".comment")).to_have_count(0)
    for words in (
        f"{id_of(GOOD)}, marked by ben under a budget of 0.02",
        "all of it from precision",
        "1.50×",
        "NRMSE 2.00e-04",
        "half: x",
    ):
        expect(page.locator("#choice")).to_contain_text(words)
    expect(page.get_by_label("Your comment")).to_have_value("half a thought")
    expect(page.get_by_role("link", name="CSV")).to_be_visible()

    press(page, "Save the tags")
    expect(page.get_by_label("Tags, with commas")).to_have_value("draft, mine, his")
    assert_accessible(page)


def test_a_stale_page_does_not_undo_a_colleagues_newer_choice(server, ana, ben, page):
    route = f"/campaigns/{finished(server, ana.submit(), GOOD, BETTER)}"
    ana.send("PUT", f"{route}/choice", variant=id_of(GOOD))
    signed_in(page, server, "ana", route)
    show(page, GOOD)
    stop_asking_for_news(page, route)
    ben.send("PUT", f"{route}/choice", variant=id_of(BETTER))
    page.refusals = 2
    press(page, "Withdraw")
    expect(page.get_by_role("alert")).to_contain_text(f"ben has chosen {id_of(BETTER)} meanwhile")
    expect(page.locator("#choice")).to_contain_text(f"{id_of(BETTER)}, marked by ben")
    assert ana.get(route)["choice"] == id_of(BETTER)

    original = next(v["id"] for v in ana.get(f"{route}/results")["variants"] if v["error"] == 0)
    ben.send("PUT", f"{route}/choice", variant=original)
    press(page, f"Make {id_of(GOOD)} the team's choice")
    expect(page.get_by_role("alert")).to_contain_text(f"ben has chosen {original} meanwhile")
    assert page.questions[-1] == f"Make {id_of(GOOD)} the team's choice, in place of {id_of(BETTER)}, which ben chose?"
    press(page, "Withdraw")
    expect(page.locator("#choice .notice")).to_have_count(0)


def test_a_double_click_only_pauses_and_cancel_asks_first(server, ana, page):
    route = f"/campaigns/{ana.submit()}"
    signed_in(page, server, "ana", route)
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.url.rpartition("/")[2]))
    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.agrees = False
    press(page, "Cancel")
    assert "cannot be resumed" in page.questions[0]
    assert ana.get(route)["state"] == "paused"
    page.agrees = True
    press(page, "Cancel")
    expect(page.locator("#state")).to_have_text("cancelled")
    assert sent == ["pause", "cancel"]


def test_a_link_is_copied_and_shows_a_member_the_whole_page(server, ana, ben, new_page):
    route = f"/campaigns/{finished(server, ana.submit(), GOOD)}"
    ana.send("POST", f"{route}/comments", text="For the team alone")
    member = signed_in(new_page(permissions=["clipboard-read", "clipboard-write"]), server, "ben", route)
    press(member, "Make a link")
    press(member, "Copy the link")
    expect(member.get_by_text("Copied.")).to_be_visible()
    link = member.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{server.address}{route}?link=hw_")

    outsider = new_page()
    outsider.goto(link)
    expect(outsider.get_by_role("link", name="sign in")).to_be_visible()
    outsider.goto(server.link)
    outsider.goto(link)
    expect(outsider.locator("#by-link")).to_have_text("You see this campaign through a read-only link.")
    expect(outsider.get_by_role("button", name="Sign out")).to_be_visible()
    assert "For the team alone" not in outsider.content()
    outsider.close()

    member.goto(link)
    expect(member.locator("#by-link")).to_contain_text("you are in this team")
    member.get_by_label("Your comment").fill("Seen")
    press(member, "Comment")
    expect(member.locator(".comment p")).to_have_text(["For the team alone", "Seen"])
    assert_accessible(member)
    press(member, "Revoke")
    expect(member.get_by_role("button", name="Revoke")).to_have_count(0)
    assert "stops working at once" in member.questions[-1]
    member.reload()
    expect(member.locator(".comment")).to_have_count(2)


def test_a_link_beside_the_cookie_changes_nothing(server):
    route = f"/campaigns/{server.submit(device='none such')}"
    link = server.send("POST", f"{route}/links")["secret"].partition("?")[2]
    with browser(server.address) as client:
        client.get(server.link)
        problem(client.post(f"/api/v1{route}/cancel?{link}"), 403)
        problem(client.post(f"/sign-out?{link}"), 403)
    assert server.get(route)["state"] == "queued"
