"""Every route, with everyone who might come to it."""

import tomllib
from itertools import count

import pytest
from fastapi.routing import iter_route_contexts

from halfweave.app.main import create_app
from tests.app.fake_worker import FakeWorker, id_of, measured
from tests.servers import OWN_PAGE, PASSWORD, SMALL_CAMPAIGN, SMALL_KERNEL, TOKEN, browser, secret_of, serving

PRIVATE = "swordfish"  # in every name and text of the team's
KERNEL = f"// {PRIVATE}\n{SMALL_KERNEL}"
CAMPAIGN = SMALL_CAMPAIGN.replace("small", PRIVATE)
ASPECT = f"aspectdef {PRIVATE} end"
DRAFT = {"campaign": CAMPAIGN, "files": {"scale.cl": {"text": KERNEL}}, "device": "none such"}

OWNERS = {"owner"}
MEMBERS = OWNERS | {"member"}
TEAM = MEMBERS | {"viewer"}
READERS = TEAM | {"link"}
# The stranger owns another team. The administrator is in none of them.
PEOPLE = TEAM | {"stranger", "administrator"}
SUBMITTERS = PEOPLE - {"viewer"}  # each to a team of their own
ADMINISTRATORS, WORKERS = {"administrator"}, {"worker"}
UNKNOWN = {"nobody", "wrong token", "revoked token", "revoked link", "expired link", "invitation"}
ANYONE = PEOPLE | UNKNOWN | {"link", "other link", "worker", "metrics"}

# Who gets through, and a function for what the request holds. What it gives may fill the address, too.
V1, C = "/api/v1", "/api/v1/campaigns/{campaign}"
TABLE = {
    f"POST {V1}/campaigns": (MEMBERS, lambda lab, _: {"json": lab.document}),
    f"GET {V1}/campaigns": PEOPLE,
    f"GET {C}": READERS,
    f"GET {C}/results": READERS,
    f"GET {C}/variants/{{variant}}": READERS,
    f"GET {C}/variants/{{variant}}/source": READERS,
    f"GET {C}/variants/{{variant}}/export": READERS,
    f"GET {C}/archive": TEAM,
    f"PUT {C}/tags": (MEMBERS, lambda *_: {"json": {"tags": [PRIVATE]}}),
    f"POST {V1}/archives": (MEMBERS, lambda lab, _: {"files": {"file": lab.archive()}, "data": {"team": lab.team}}),
    f"GET {C}/files/{{name:path}}": TEAM,
    f"POST {C}/pause": MEMBERS,
    f"POST {C}/resume": MEMBERS,
    f"POST {C}/cancel": (MEMBERS, lambda lab, _: {"campaign": lab.spare()}),
    f"POST {C}/move": (OWNERS, lambda lab, _: {"campaign": lab.spare(), "json": {"team": lab.team}}),
    f"POST {C}/again": (MEMBERS, lambda *_: {"json": {"device": "none such"}}),
    f"POST {C}/longer": (MEMBERS, lambda lab, _: {"campaign": lab.spare(), "json": {}}),
    f"DELETE {C}": (OWNERS, lambda lab, _: {"campaign": lab.spare()}),  # it is the owner's own
    f"POST {C}/links": (MEMBERS, lambda *_: {"json": {}}),
    f"GET {C}/links": MEMBERS,
    f"DELETE {C}/links/{{link_id}}": (MEMBERS, lambda lab, _: {"link_id": lab.made(f"{lab.route}/links")}),
    f"POST {C}/comments": (MEMBERS, lambda *_: {"json": {"text": PRIVATE}}),
    f"GET {C}/comments": TEAM,
    f"DELETE {C}/comments/{{comment}}": (
        OWNERS,
        lambda lab, _: {"comment": lab.made(f"{lab.route}/comments", text="x")},
    ),
    f"PUT {C}/choice": (MEMBERS, lambda lab, _: {"json": {"variant": lab.parts["variant"]}}),
    f"DELETE {C}/choice": MEMBERS,
    f"POST {V1}/kernels": (MEMBERS, lambda lab, _: {"files": {"files": ("k.cl", KERNEL)}, "data": {"team": lab.team}}),
    f"GET {V1}/kernels": PEOPLE,
    f"GET {V1}/kernels/{{kernel}}": TEAM,
    f"GET {V1}/kernels/{{kernel}}/files/{{name:path}}": TEAM,
    f"DELETE {V1}/kernels/{{kernel}}": (OWNERS, lambda lab, _: {"kernel": lab.stored("kernels", "files", KERNEL)}),
    f"POST {V1}/aspects": (MEMBERS, lambda lab, _: {"files": {"file": ("a.lara", ASPECT)}, "data": {"team": lab.team}}),
    f"GET {V1}/aspects": PEOPLE,
    f"GET {V1}/aspects/{{aspect}}": TEAM,
    f"DELETE {V1}/aspects/{{aspect}}": (OWNERS, lambda lab, _: {"aspect": lab.stored("aspects", "file", ASPECT)}),
    f"GET {V1}/teams": PEOPLE,
    f"POST {V1}/teams": (ADMINISTRATORS, lambda *_: {"json": {"name": "new"}}),
    f"PATCH {V1}/teams/{{team}}": (OWNERS, lambda *_: {"json": {"name": f"{PRIVATE} lab"}}),
    f"DELETE {V1}/teams/{{team}}": (OWNERS, lambda lab, _: {"team": lab.spare_team()}),
    f"GET {V1}/teams/{{team}}/members": TEAM,
    f"PUT {V1}/teams/{{team}}/members/{{user}}": (OWNERS, lambda *_: {"json": {"role": "viewer"}}),
    f"DELETE {V1}/teams/{{team}}/members/{{user}}": OWNERS,
    f"POST {V1}/teams/{{team}}/invitations": (OWNERS, lambda *_: {"json": {}}),
    f"GET {V1}/teams/{{team}}/invitations": OWNERS,
    f"DELETE {V1}/teams/{{team}}/invitations/{{invitation}}": (
        OWNERS,
        lambda lab, _: {"invitation": lab.made(f"/teams/{lab.team}/invitations")},
    ),
    f"GET {V1}/me": PEOPLE,
    f"PUT {V1}/me/default-team": (MEMBERS, lambda lab, _: {"json": {"team": lab.team}}),
    f"PUT {V1}/me/password": (PEOPLE, lambda *_: {"json": {"current": PASSWORD, "password": PASSWORD}}),
    f"POST {V1}/me/tokens": (PEOPLE, lambda *_: {"json": {"name": "another"}}),
    f"GET {V1}/me/tokens": PEOPLE,
    f"DELETE {V1}/me/tokens/{{token}}": (OWNERS, lambda lab, _: {"token": lab.made("/me/tokens", name=PRIVATE)}),
    f"GET {V1}/devices": PEOPLE,
    f"POST {V1}/worker-tokens": (ADMINISTRATORS, lambda *_: {"json": {"name": "another"}}),
    f"GET {V1}/worker-tokens": ADMINISTRATORS,
    f"DELETE {V1}/worker-tokens/{{token}}": (
        ADMINISTRATORS,
        lambda lab, _: {"token": lab.server.send("POST", "/worker-tokens", name="spare")["id"]},
    ),
    f"POST {V1}/work/presence": (WORKERS, lambda *_: {"json": {"name": "idle"}}),
    f"POST {V1}/work/jobs": (WORKERS, lambda *_: {"json": {"name": "idle"}}),
    f"POST {V1}/work/jobs/{{job}}": (WORKERS, lambda lab, _: lab.job() | {"json": {}}),
    f"POST {V1}/work/jobs/{{job}}/heartbeat": (WORKERS, lambda lab, _: lab.job()),
    f"GET {V1}/work/jobs/{{job}}/files/{{digest}}": (WORKERS, lambda lab, _: lab.job()),
    # These go by the password or the link that comes with them.
    "GET /sign-in": ANYONE,
    "POST /sign-in": (ANYONE, lambda *_: {"json": {"name": "owner", "password": PASSWORD}}),
    "GET /join": (ANYONE, lambda lab, _: {"params": {"token": lab.open_invitation()}}),
    "POST /join": (
        ANYONE,
        lambda lab, n: {"json": {"token": lab.open_invitation(), "name": f"new{n}", "password": PASSWORD}},
    ),
    "GET /reset": (ANYONE, lambda lab, _: {"params": {"token": lab.reset()}}),
    "POST /reset": (ANYONE, lambda lab, _: {"json": {"token": lab.reset(), "password": PASSWORD}}),
    "POST /sign-out": ANYONE,
    "GET /": PEOPLE,
    "GET /new": PEOPLE,
    "POST /editor/files": (SUBMITTERS, lambda *_: {"files": {"file": "text"}}),
    "POST /editor/inspection": (SUBMITTERS, lambda *_: {"json": {}}),
    "POST /editor/examples/{example}": (SUBMITTERS, lambda *_: {"example": "solver"}),
    "POST /editor/campaigns": (MEMBERS, lambda lab, _: {"json": {**DRAFT, "team": lab.team}}),
    "GET /editor/trials/{campaign}": MEMBERS,
    "GET /compare": (TEAM, lambda lab, _: {"params": {"campaign": lab.parts["campaign"]}}),
    "GET /kernels": PEOPLE,
    "GET /kernels/{kernel}": TEAM,
    "GET /aspects": PEOPLE,
    "GET /aspects/{aspect}": TEAM,
    "GET /account": PEOPLE,
    "GET /teams": PEOPLE,
    "GET /devices": PEOPLE,
    "GET /campaigns/{campaign}": READERS,
    "GET /campaigns/{campaign}/again": MEMBERS,
    "GET /campaigns/{campaign}/view": READERS,
    "GET /campaigns/{campaign}/variants/{variant}": READERS,
    "GET /campaigns/{campaign}/variants/{variant}/panel": READERS,
    "GET /campaigns/{campaign}/report": READERS,
    "GET /metrics": ADMINISTRATORS | {"metrics"},
    "GET /healthz": ANYONE,
    "GET /docs": ANYONE,
    "GET /manual": ANYONE,
    "GET /manual/{page}": (ANYONE, lambda *_: {"page": "service"}),
    "GET /openapi.json": ANYONE,
    "GET /static/plotly.min.js": ANYONE,
}
STATIC_FOLDERS = {"/static/report", "/static/frontend", "/static/docs"}


class StockedTeam:
    """A team with one of everything."""

    def __init__(self, server):
        self.server, self.owner, self.numbers = server, server.team(PRIVATE, "owner"), count()
        owner = self.owner
        self.team = owner.get("/teams")[0]["id"]
        people = {role: owner.invite(role, self.team, role) for role in ("member", "viewer")}
        owner.invite("colleague", self.team, "member")
        stranger = server.team("strangers", "stranger")
        campaign = owner.submit(CAMPAIGN, {"scale.cl": KERNEL})
        self.stored("kernels", "files", KERNEL)
        self.route = f"/campaigns/{campaign}"
        self.worker = FakeWorker(server)
        self.worker.claim()
        self.worker.set_up(CAMPAIGN, KERNEL)
        self.worker.measure(measured())
        self.document = tomllib.loads(CAMPAIGN) | {"kernel": "scale.cl", "team": self.team, "device": "none such"}
        self.parts = {
            "campaign": campaign,
            "variant": id_of(measured()),
            "name": "scale.cl",
            "team": self.team,
            "kernel": owner.get(self.route)["kernel"],
            "aspect": self.stored("aspects", "file", ASPECT),
            "user": "colleague",
        }
        owner.send("POST", f"{self.route}/comments", text=PRIVATE)

        def revoked(route, **body):
            made = owner.send("POST", route, **body)
            owner.send("DELETE", f"{route}/{made['id']}")
            return made

        elsewhere = f"/campaigns/{stranger.submit(device='none such')}/links"
        links = {
            "link": owner.send("POST", f"{self.route}/links", name=PRIVATE),
            "revoked link": revoked(f"{self.route}/links"),
            "expired link": owner.send("POST", f"{self.route}/links", days=1e-9),
            "other link": stranger.send("POST", elsewhere),
        }
        tokens = {
            **{name: person.token for name, person in {"owner": owner, "stranger": stranger, **people}.items()},
            "administrator": TOKEN,
            "worker": server.worker_token,
            "metrics": "for-metrics",
            "wrong token": "wrong",
            "revoked token": revoked("/me/tokens", name="old")["secret"],
            "invitation": secret_of(owner.send("POST", f"/teams/{self.team}/invitations")["secret"]),
        }
        self.ways = {
            "nobody": {},
            **{name: {"params": {"link": secret_of(link["secret"])}} for name, link in links.items()},
            **{name: {"headers": {"Authorization": f"Bearer {token}"}} for name, token in tokens.items()},
        }

    def made(self, route, **body):
        return self.owner.send("POST", route, **body)["id"]

    def archive(self):
        return self.owner.api.get(f"{self.route}/archive").content

    def spare(self):
        return self.made(f"{self.route}/again", device="none such")

    def stored(self, kind, field, text):
        return self.owner.api.post(f"/{kind}", files={field: (f"{PRIVATE}{next(self.numbers)}", text)}).json()["id"]

    def spare_team(self):
        team = self.server.send("POST", "/teams", name="spare")["id"]
        for role in ("owner", "member", "viewer"):
            link = self.server.send("POST", f"/teams/{team}/invitations", role=role)["secret"]
            with browser(self.server.address, **self.ways[role]) as theirs:
                theirs.post("/join", json={"token": secret_of(link)}).raise_for_status()
        self.server.send("DELETE", f"/teams/{team}/members/admin")
        return team

    def job(self):
        if self.worker.heartbeat() != 204:
            self.worker.claim()
        return {"job": self.worker.lease["id"], "digest": self.worker.lease["files"]["scale.cl"]}

    def open_invitation(self):
        # A team of its own each time, since no one can join a team twice.
        team = self.server.send("POST", "/teams", name=f"open {next(self.numbers)}")["id"]
        return secret_of(self.server.send("POST", f"/teams/{team}/invitations")["secret"])

    def part_viewer_from_other_teams(self):
        """Other routes' tests have made them a member somewhere."""
        with browser(self.server.address, **self.ways["viewer"]) as theirs:
            for team in theirs.get(f"{V1}/teams").json():
                if team["id"] != self.team:
                    self.server.send("DELETE", f"/teams/{team['id']}")

    def reset(self):
        from halfweave.app.admin import Admin

        with pytest.MonkeyPatch.context() as patch:
            for name, value in self.server.store.env.items():
                patch.setenv(name, value)
            return secret_of(Admin(self.server.data).reset_password("colleague"))


@pytest.fixture(scope="module")
def lab(module_store):
    env = {"HALFWEAVE_METRICS_TOKEN": "for-metrics", "HALFWEAVE_LEASE_SECONDS": "600"}
    with serving(module_store, "--no-worker", env=env) as server:
        yield StockedTeam(server)


def test_the_table_has_every_route():
    app = create_app(None)
    routes = {f"{method} {route.path}" for route in iter_route_contexts(app.routes) for method in route.methods or ()}
    assert routes - {"HEAD /openapi.json"} == TABLE.keys()
    assert {route.path for route in iter_route_contexts(app.routes) if not route.methods} == STATIC_FOLDERS


@pytest.mark.parametrize("route", TABLE)
@pytest.mark.slow
def test_only_those_of_the_table_get_through(lab, route):
    allowed, holding = TABLE[route] if isinstance(TABLE[route], tuple) else (TABLE[route], lambda *_: {})
    method, path = route.replace(":path", "").split()
    assert lab.ways.keys() == ANYONE
    if allowed is SUBMITTERS:
        lab.part_viewer_from_other_teams()
    request = holding(lab, next(lab.numbers))
    # The others come first, so those who get through also show that nothing was removed.
    for name in sorted(ANYONE, key=lambda name: (name in allowed, name)):
        content = {key: request[key] for key in request.keys() & {"json", "files", "data", "params"}}
        with browser(lab.server.address, **lab.ways[name]) as client:
            response = client.request(method, path.format_map(lab.parts | request), headers=OWN_PAGE, **content)
        if route == "POST /join" and name == "administrator":
            assert response.status_code == 409  # as the maker of the team
        elif name in allowed:
            assert response.is_success, (name, response.text)
        elif name == "nobody" and method == "GET" and not path.startswith((V1, "/metrics")):
            assert response.headers["location"].startswith("/sign-in")
        else:
            assert response.status_code in ((401,) if name in UNKNOWN else (403, 404)), (name, response.text)
        if name not in READERS | (allowed & WORKERS if allowed != ANYONE else set()):
            assert PRIVATE not in response.text, name
        if name in allowed and len(allowed) > 1 and (method == "DELETE" or route in ("POST /join", "POST /reset")):
            request = holding(lab, next(lab.numbers))


def test_the_team_does_see_what_others_must_not(lab):
    for route in ("/campaigns", "/kernels", "/aspects", "/teams", "/me", f"{lab.route}/comments"):
        assert PRIVATE in lab.owner.api.get(route).text


def test_a_stranger_cannot_build_on_a_teams_kernel_or_tell_its_campaign_from_none(lab):
    with browser(f"{lab.server.address}{V1}", **lab.ways["stranger"]) as stranger:
        refusal = stranger.post("/campaigns", json=tomllib.loads(CAMPAIGN) | {"kernel": lab.parts["kernel"]})
        assert "is stored" in refusal.json()["cause"]
        assert stranger.get(lab.route).json() == stranger.get("/campaigns/0").json()


def test_members_remove_what_is_their_own(lab):
    with browser(f"{lab.server.address}{V1}", **lab.ways["member"]) as member:
        comment = member.post(f"{lab.route}/comments", json={"text": "mine"}).json()["id"]
        assert member.delete(f"{lab.route}/comments/{comment}").status_code == 204
        campaign = member.post(f"{lab.route}/again", json={"device": "none such"}).json()["id"]
        assert member.delete(f"/campaigns/{campaign}").status_code == 204
