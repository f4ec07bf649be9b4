"""The pages for signing in and out, for one's account and for teams, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.app.accounts.commands import admin
from tests.app.made_up_campaign import signed_in
from tests.browsers import assert_accessible, press
from tests.servers import PASSWORD, Holder, browser, problem

pytestmark = pytest.mark.slow


def try_password(page, name, password):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    with page.expect_response("**/sign-in") as answer:
        press(page, "Sign in")
    return answer.value.status


def test_a_new_password_works_at_once_after_too_many_wrong_tries(server, page):
    server.invite("forgetful", "admin", "viewer")
    page.goto(f"{server.address}/sign-in")
    page.refusals = 6
    assert [try_password(page, "forgetful", "a wrong guess") for _ in range(6)] == [401] * 5 + [429]
    expect(page.get_by_role("alert")).to_contain_text("too many tries")
    assert_accessible(page)
    page.goto(admin(server, "reset-password", "forgetful").stdout.strip())
    assert_accessible(page)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Set it and sign in")
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    assert try_password(page, "forgetful", PASSWORD) == 204


def test_signing_out_works_after_the_session_has_ended(server, page):
    person = server.invite("twice", "admin", "viewer")
    signed_in(page, server, "twice", "/account")
    page.evaluate("localStorage.setItem('draft', 'a private kernel')")
    person.send("PUT", "/me/password", current=PASSWORD, password=PASSWORD)  # which ends every session
    press(page, "Sign out")
    expect(page.locator("h1")).to_have_text("Sign in")
    assert (page.context.cookies(), page.evaluate("localStorage.length")) == ([], 0)


def test_a_change_of_role_that_ends_links_asks_first(server, page):
    owner = server.team("asking", "head")
    member = owner.invite("sharer", "asking", "member")
    link = member.send("POST", f"/campaigns/{member.submit()}/links")["secret"]
    signed_in(page, server, "head", "/teams")
    page.get_by_label("Role of sharer").select_option("viewer")
    with browser(server.address) as guest:
        page.agrees = False
        press(page, "Change")
        assert page.questions == [
            "Make sharer a viewer? The read-only links that sharer made for this team stop working."
        ]
        assert guest.get(link).status_code == 200
        page.agrees = True
        with page.expect_navigation():
            press(page, "Change")
        assert guest.get(link).status_code == 401
    page.get_by_label("Role of sharer").select_option("owner")
    with page.expect_navigation():
        press(page, "Change")
    assert (len(page.questions), member.get("/teams")[0]["role"]) == (2, "owner")


def test_a_disabled_owner_does_not_count(server, page):
    stays = server.team("dwindling", "stays")
    stays.invite("gone", "dwindling", "owner")
    stays.invite("watcher", "dwindling", "viewer")
    assert admin(server, "disable-user", "gone").stderr == ""
    assert "needs an owner" in problem(stays.api.delete("/teams/dwindling/members/stays"), 422)
    assert "needs an owner" in problem(stays.api.put("/teams/dwindling/members/stays", json={"role": "member"}), 422)
    assert "is disabled" in admin(server, "add-team", "orphan", "--owner", "gone", status=2).stderr
    signed_in(page, server, "stays", "/teams")
    expect(page.get_by_role("row", name="gone")).to_contain_text("disabled")
    expect(page.get_by_role("row", name="stays")).to_contain_text("the only one")
    expect(page.get_by_role("button", name="Leave")).to_have_count(0)

    assert "'dwindling' now has no owner" in admin(server, "disable-user", "stays").stderr
    signed_in(page, server, "watcher", "/teams")
    expect(page.locator("main")).to_contain_text("This team has no owner who can sign in")
    assert_accessible(page)


@pytest.mark.parametrize("has_clipboard_api", [True, False], ids=["https or loopback", "plain http"])
def test_every_secret_has_a_copy_button(server, new_page, has_clipboard_api):
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.add_init_script("window.clipboardForTest = navigator.clipboard")
    if not has_clipboard_api:
        page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(server.link)

    def copied(path, label, button):
        page.goto(server.address + path)
        page.get_by_label(label).first.fill("a test")
        page.get_by_role("button", name=f"Make {button}").first.click()
        press(page, f"Copy the {button.split()[1]}")
        expect(page.get_by_text("Copied.")).to_be_visible()
        if has_clipboard_api:
            assert_accessible(page)
        return page.evaluate("clipboardForTest.readText()")

    assert Holder(server.address, copied("/account", "What it is for", "a token")).get("/me")["name"] == "admin"
    worker = Holder(server.address, copied("/devices", "The machine", "a token"))
    assert worker.api.post("/work/presence", json={"name": "copied"}).is_success
    page.goto(copied("/teams", "Who it is for", "an invitation"))
    expect(page.locator("h1")).to_have_text("Join admin")
