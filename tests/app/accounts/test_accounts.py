"""Passwords, sessions, invitations, the administrator's commands, and the guards around them."""

import base64
import hashlib
import unicodedata

import psycopg
import pytest

from tests.app.accounts.commands import admin
from tests.servers import OWN_PAGE, PASSWORD, TOKEN, Holder, browser, problem, secret_of
from tests.support import halfweave


def visitor(server, coming_from="192.0.2.1"):
    """The address is only a header, which a server takes from a proxy on its own machine."""
    return browser(server.address, headers=OWN_PAGE | {"X-Forwarded-For": coming_from})


def sign_in(client, name, password=PASSWORD):
    return client.post("/sign-in", json={"name": name, "password": password})


def is_in(client):
    return client.get("/api/v1/me").status_code == 200


def test_the_printed_link_lets_one_person_in_and_leads_to_no_other_site(server):
    with visitor(server) as client:
        assert client.get("/sign-in?token=wrong").status_code == 401
        assert client.get("/sign-in", params={"token": server.worker_token}).status_code == 401
        assert not is_in(client)
        for then, target in (
            ("/teams", "/teams"),
            ("//example.org", "/"),
            ("/\\example.org", "/"),
            ("https://a.b", "/"),
        ):
            assert (
                client.get("/sign-in", params={"token": secret_of(server.link), "then": then}).headers["location"]
                == target
            )
        assert client.get("/api/v1/me").json()["is_administrator"]
    assert TOKEN not in server.link


@pytest.mark.slow
def test_an_administrator_adds_a_user_resets_the_password_and_shuts_them_out(server):
    link = admin(server, "add-user", "Newcomer").stdout
    assert link.startswith(f"{server.address}/reset?token=")
    assert "already" in admin(server, "add-user", "NEWCOMER", status=2).stderr
    with visitor(server) as client:
        chosen = {"token": secret_of(link), "password": "crème brûlée"}
        assert "10 to 1000 characters" in problem(client.post("/reset", json=chosen | {"password": "short"}), 422)
        assert [client.post("/reset", json=chosen).status_code for _ in range(2)] == [204, 404]
        assert [(team["name"], team["role"]) for team in client.get("/api/v1/teams").json()] == [("newcomer", "owner")]
        assert sign_in(client, " newcomer", unicodedata.normalize("NFD", "crème brûlée")).status_code == 204
        script = Holder(server.address, client.post("/api/v1/me/tokens", json={"name": "script"}).json()["secret"])

        link = admin(server, "reset-password", "newcomer").stdout
        assert not is_in(client)
        assert sign_in(client, "newcomer", "crème brûlée").status_code == 401
        assert "was reset" in problem(script.api.put("/me/password", json={"password": PASSWORD}), 403)
        client.post("/reset", json={"token": secret_of(link), "password": PASSWORD})
        assert is_in(client)

        admin(server, "disable-user", "newcomer")
        assert not is_in(client)
        assert (sign_in(client, "newcomer").status_code, script.api.get("/me").status_code) == (401, 401)
    assert "disabled" in next(line for line in admin(server, "users").stdout.splitlines() if "newcomer" in line)
    assert "did you mean 'newcomer'?" in admin(server, "reset-password", "newcmer", status=2).stderr


@pytest.mark.slow
def test_an_administrator_makes_teams_and_workers_tokens(server, tmp_path):
    server.invite("lead", "admin", "viewer")
    admin(server, "add-team", "Climate models", "--owner", "lead")
    admin(server, "set-role", "admin", "--team", "Climate models", "--role", "viewer")
    assert server.get("/teams/Climate models/members") == [
        {"name": "admin", "role": "viewer", "is_disabled": False},
        {"name": "lead", "role": "owner", "is_disabled": False},
    ]
    worker = Holder(server.address, admin(server, "add-worker", "node 1").stdout.strip())
    assert worker.api.post("/work/presence", json={"name": "w"}).status_code == 200
    admin(server, "remove-worker", "node 1")
    assert worker.api.post("/work/presence", json={"name": "w"}).status_code == 401
    assert "no server has used" in halfweave("admin", "users", "--data", tmp_path / "typo", status=2).stderr
    assert not (tmp_path / "typo").exists()


def test_an_invitation_works_once_and_not_after_its_day(server):
    def join(link, name):
        with visitor(server) as client:
            return client.post("/join", json={"token": secret_of(link["secret"]), "name": name, "password": PASSWORD})

    link, expired = (server.send("POST", "/teams/admin/invitations", days=days) for days in (1, 1e-9))
    assert "one word" in problem(join(link, "<b>"), 422)
    assert [join(link, name).status_code for name in ("first", "second")] == [204, 404]
    assert join(expired, "third").status_code == 404


def test_who_is_removed_cannot_come_back_by_what_they_made(server):
    owner = server.team("shrinking", "stays")
    leaver = owner.invite("leaves", "shrinking", "owner")
    id_ = leaver.submit()
    links = [
        leaver.send("POST", route)["secret"] for route in ("/teams/shrinking/invitations", f"/campaigns/{id_}/links")
    ]
    with visitor(server) as client:
        assert [client.get(link).status_code for link in links] == [200, 200]
        owner.send("DELETE", "/teams/shrinking/members/leaves")
        assert [client.get(link).status_code for link in links] == [404, 401]
    problem(leaver.api.get(f"/campaigns/{id_}"), 404)
    assert owner.get(f"/campaigns/{id_}")["submitted_by"] == "leaves"
    assert "needs an owner" in problem(owner.api.delete("/teams/shrinking/members/stays"), 422)


def test_a_new_password_or_signing_out_ends_sessions(server):
    server.invite("careful", "admin", "viewer")
    with visitor(server) as here, visitor(server) as there:
        assert [sign_in(client, "careful").status_code for client in (here, there)] == [204, 204]
        change = {"current": "not this one", "password": "another long one"}
        problem(here.put("/api/v1/me/password", json=change), 403)
        here.put("/api/v1/me/password", json=change | {"current": PASSWORD})
        assert (is_in(here), is_in(there)) == (True, False)
        there.cookies = dict(here.cookies)
        assert is_in(there)
        here.post("/sign-out")
        assert not is_in(there)


def test_guessing_is_throttled_without_locking_the_owner_out(server):
    server.invite("target", "admin", "viewer")
    with visitor(server, "192.0.2.7") as guesser, visitor(server, "192.0.2.8") as owner:
        assert sign_in(guesser, "no-one", "a guess").json() == sign_in(guesser, "target", "a guess").json()
        assert [sign_in(guesser, "TARGET", "a guess").status_code for _ in range(5)] == [401] * 4 + [429]
        refusal = sign_in(guesser, "target")
        assert "too many tries" in problem(refusal, 429)
        assert 0 < int(refusal.headers["retry-after"]) <= 300
        assert sign_in(owner, "target").status_code == 204
    assert "halfweave_sign_ins_throttled_total 2.0" in server.api.get(f"{server.address}/metrics").text


def test_another_site_can_neither_use_the_cookie_nor_sign_anyone_in(server):
    with browser(server.address) as client:
        problem(sign_in(client, "anyone"), 403)
        client.get(server.link)
        assert is_in(client)
        assert "own pages" in problem(client.post("/api/v1/teams", json={"name": "forged"}), 403)
        asking = {"Origin": "https://example.org", "Access-Control-Request-Method": "POST"}
        assert "access-control-allow-origin" not in client.options("/api/v1/teams", headers=asking).headers
    assert "forged" not in server.api.get("/teams").text


def test_cookies_and_pages_come_with_their_guards(server):
    with browser(server.address) as client:
        plain = client.get(server.link).headers["set-cookie"]
        secure = client.get(server.link, headers={"X-Forwarded-Proto": "https"}).headers["set-cookie"]
        policies = {client.get(path).headers["content-security-policy"] for path in ("/", "/docs", "/api/v1/none")}
    assert {"HttpOnly", "SameSite=lax"} <= set(plain.split("; "))
    assert (secure.startswith("__Host-"), "Secure" in secure.split("; ")) == (True, True)
    (policy,) = policies
    assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    empty = base64.b64encode(hashlib.sha256(b"").digest()).decode()
    assert "unsafe" not in policy.replace(f"style-src 'self' 'unsafe-hashes' 'sha256-{empty}';", "")


def test_no_secret_is_stored(server):
    person = server.invite("discreet", "admin", "member")
    links = [
        person.send("POST", f"/campaigns/{person.submit()}/links"),
        server.send("POST", "/teams/admin/invitations"),
    ]
    with visitor(server) as client:
        sign_in(client, "discreet")
        secrets = [*client.cookies.values(), *(secret_of(link["secret"]) for link in links), person.token]
    stored = b"".join(file.read_bytes() for file in server.data.rglob("*") if file.is_file())
    if server.store.postgres:
        with psycopg.connect(server.store.env["HALFWEAVE_DATABASE_URL"]) as database:
            stored += repr([database.execute(f"TABLE {name}").fetchall() for name in ("users", "tokens")]).encode()
    assert b"discreet" in stored
    assert b"$argon2id$" in stored
    for secret in (*secrets, PASSWORD, TOKEN, secret_of(server.link), server.worker_token):
        assert secret.encode() not in stored
