"""Which team gets a campaign, and moving it to another."""

import pytest
from playwright.sync_api import expect

from tests.app.fake_worker import FakeWorker, id_of
from tests.app.made_up_campaign import LONG_LEASES, at_work, faster, finished, signed_in
from tests.browsers import assert_accessible, press
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, browser, problem, secret_of, serving

pytestmark = pytest.mark.slow

ASPECT = "aspectdef A\n select param end\n apply exec tune(); end\nend"


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, "--no-worker", env=LONG_LEASES) as server:
        yield server


@pytest.fixture
def teams(server, request):
    """The names of two new teams, and someone who owns both. They joined the first one first."""
    old, new = f"{request.node.originalname} old", f"{request.node.originalname} new"
    owner = server.team(old, request.node.originalname)
    server.send("POST", "/teams", name=new)
    join(server, owner, new, "owner")
    return old, new, owner


def join(server, person, team, role):
    link = server.send("POST", f"/teams/{team}/invitations", role=role)["secret"]
    person.api.post(f"{server.address}/join", json={"token": secret_of(link)}).raise_for_status()


def team_of_next(person):
    return person.post(device="none such").json()["team"]


def test_uploads_go_to_the_first_team_until_another_is_picked(server, teams):
    old, new, owner = teams
    assert team_of_next(owner) == old
    owner.send("PUT", "/me/default-team", team=new)
    assert team_of_next(owner) == new
    assert [team["is_default"] for team in owner.get("/teams")] == [False, True]
    server.send("PUT", f"/teams/{new}/members/{owner.get('/me')['name']}", role="viewer")
    assert team_of_next(owner) == old
    problem(owner.api.put("/me/default-team", json={"team": new}), 403)


def test_who_may_move_a_campaign_and_where(server, teams):
    old, new, owner = teams
    member = owner.invite("mover", old, "member")
    own, others = (f"/campaigns/{person.submit(device='none such')}/move" for person in (member, owner))
    assert "no team" in problem(member.api.post(own, json={"team": new}), 404)
    join(server, member, new, "viewer")
    problem(member.api.post(own, json={"team": new}), 403)
    server.send("PUT", f"/teams/{new}/members/mover", role="member")
    assert "someone else's" in problem(member.api.post(others, json={"team": new}), 403)
    assert member.send("POST", own, team=new)["team"] == new


def test_the_kernel_and_aspect_are_copied_and_no_name_changes_its_meaning(server, teams):
    old, new, owner = teams
    files = {"scale.cl": SMALL_KERNEL, "own.lara": ASPECT}
    ids = [owner.submit(f'aspect = "own.lara"{SMALL_CAMPAIGN}', files, device="none such") for _ in range(2)]
    theirs = owner.post(files={"scale.cl": f"// another\n{SMALL_KERNEL}"}, team=new, device="none such").json()
    first, second = (owner.send("POST", f"/campaigns/{id_}/move", team=new) for id_ in ids)
    assert (first["kernel"], first["aspect"]) == (second["kernel"], second["aspect"])
    kernels = {kernel["name"]: kernel["id"] for kernel in server.get(f"/kernels?team={new}")}
    assert kernels == {"scale.cl": theirs["kernel"], "scale.cl (moved)": first["kernel"]}
    assert len(owner.get(f"/kernels?team={old}")) == 1

    owner.send("DELETE", f"/teams/{old}")
    assert server.api.get(f"/kernels/{first['kernel']}/files/scale.cl").text == SMALL_KERNEL
    assert server.get(f"/aspects/{first['aspect']}")["text"] == ASPECT
    assert server.send("POST", f"/campaigns/{ids[0]}/again")["kernel"] == first["kernel"]


def test_only_the_links_of_the_new_teams_members_last(server, teams):
    old, new, owner = teams
    left_behind = owner.invite("left-behind", old, "member")
    route = f"/campaigns/{owner.submit(device='none such')}"
    links = [person.send("POST", f"{route}/links")["secret"] for person in (owner, left_behind)]
    left_behind.send("POST", f"{route}/comments", text="Before the move")
    owner.send("POST", f"{route}/move", team=new)
    problem(left_behind.api.get(route), 404)
    assert [comment["author"] for comment in server.get(f"{route}/comments")] == ["left-behind"]
    owner.send("DELETE", f"/teams/{old}")
    with browser(server.address) as guest:
        assert [guest.get(link).status_code for link in links] == [200, 401]
        server.send("DELETE", f"/teams/{new}/members/{owner.get('/me')['name']}")
        assert guest.get(links[0]).status_code == 401


def test_a_running_campaign_goes_on_and_only_the_new_team_reuses_it(server, teams):
    old, new, owner = teams
    id_ = owner.submit()
    worker = at_work(server, id_, fingerprint="the same")
    owner.send("POST", f"/campaigns/{id_}/move", team=new)
    worker.measure(faster(2, x="half"))
    worker.report(end={"stopped": "exhausted"})
    assert server.get(f"/campaigns/{id_}")["state"] == "done"
    for team, is_reused in ((old, False), (new, True)):
        later = owner.submit(team=team)
        assert worker.claim() == later
        worker.set_up(SMALL_CAMPAIGN, SMALL_KERNEL, fingerprint="the same")
        assert (
            id_of(faster(2, x="half")) in {variant["id"] for variant in owner.results(later)["variants"]}
        ) == is_reused
        owner.send("POST", f"/campaigns/{later}/cancel")


def test_a_job_that_has_not_begun_starts_again_in_the_new_team(server, teams):
    _, new, owner = teams
    id_, worker = owner.submit(), FakeWorker(server)
    assert worker.claim() == id_
    owner.send("POST", f"/campaigns/{id_}/move", team=new)
    assert (worker.heartbeat(), worker.claim()) == (409, id_)
    owner.send("POST", f"/campaigns/{id_}/cancel")


def test_the_first_user_makes_a_team_which_gets_new_campaigns_and_an_old_one(server, page):
    earlier = finished(server, server.submit())
    page.goto(server.link)
    page.get_by_role("link", name="Teams").click()
    page.get_by_label("The new team's name").fill("Solvers")
    press(page, "Make the team")
    expect(page.get_by_role("region", name="Solvers")).to_contain_text("gets your new campaigns")
    assert_accessible(page)
    assert team_of_next(server) == "Solvers"
    page.goto(f"{server.address}/new")
    expect(page.locator("[name=team] option:checked").first).to_have_text("Solvers")

    page.goto(f"{server.address}/campaigns/{earlier}")
    page.get_by_text("Move", exact=True).click()
    expect(page.locator("#variant h2 code")).to_be_visible()
    assert_accessible(page)
    press(page, "Move the campaign")
    expect(page.locator("#submitted")).to_contain_text("in team Solvers")
    assert page.questions == ["Move this campaign to Solvers? Only that team will see it, with its files and comments."]


def test_someone_in_two_teams_is_asked_once(server, teams, page):
    old, new, owner = teams
    signed_in(page, server, owner.get("/me")["name"], "/")
    question = page.get_by_role("region", name="Your default team")
    expect(question).to_contain_text(f"For now they go to {old}")
    assert_accessible(page)
    question.get_by_label("Team").select_option(label=new)
    press(page, "Make it my default")
    expect(question).to_have_count(0)
    assert team_of_next(owner) == new
    page.goto(f"{server.address}/teams")
    press(page, "Send my new campaigns here")
    expect(page.get_by_role("region", name=old)).to_contain_text("gets your new campaigns")


def test_joining_a_team_makes_it_the_default(server, page):
    person = server.team("alone", "joiner")
    server.send("POST", "/teams", name="together")
    link = server.send("POST", "/teams/together/invitations")["secret"]
    signed_in(page, server, "joiner", link.removeprefix(server.address))
    assert_accessible(page)
    press(page, "Join as joiner")
    expect(page.locator("h1")).to_have_text("Campaigns")
    assert team_of_next(person) == "together"
