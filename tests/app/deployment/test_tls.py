"""The server behind nginx, as the docs set it up, and Redis with TLS. All is on loopback."""

import signal
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx
import pytest
import redis
import trustme

from tests.servers import OWN_PAGE, PASSWORD, Holder, secret_of, serving, until
from tests.stores import Store, free_port, program
from tests.support import ROOT, halfweave

pytestmark = pytest.mark.deployment


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """The server's is for the name localhost, and not for its address."""
    folder, authority = tmp_path_factory.mktemp("certificates"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return SimpleNamespace(authority=folder / "ca.pem", server=folder / "server.pem")


@contextmanager
def listening(command, port):
    def answers():
        assert process.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            until(answers, 30)
            yield
        finally:
            process.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module", params=["with PUBLIC_URL", "by the proxy's headers"])
def site(request, certificates, tmp_path_factory):
    folder, port, app_port = tmp_path_factory.mktemp("site"), free_port(), free_port()
    documented = (ROOT / "docs/deployment.md").read_text().split("```nginx\n")[1].split("```")[0]
    temporary = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid {folder}/pid; events {{}}
        http {{ {temporary} access_log off; server {{
            listen 127.0.0.1:{port} ssl;
            ssl_certificate {certificates.server}; ssl_certificate_key {certificates.server};
            location / {{ {documented.replace("8470", str(app_port))} }}
        }} }}""")
    address = f"https://localhost:{port}"
    env = {"HALFWEAVE_PUBLIC_URL": address} if request.param == "with PUBLIC_URL" else {}

    def visitor(source="127.0.0.1", **headers):
        trust = ssl.create_default_context(cafile=certificates.authority)
        transport = httpx.HTTPTransport(verify=trust, local_address=source)
        return httpx.Client(
            base_url=address, transport=transport, headers=OWN_PAGE | headers, trust_env=False, timeout=120
        )

    nginx = [program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]
    with serving(Store(folder / "data"), env=env, port=app_port) as server, listening(nginx, port):
        yield SimpleNamespace(server=server, address=address, visitor=visitor, is_public=bool(env))


def account(site, name):
    """Adds a user, with no settings but the data folder."""
    return halfweave("admin", "add-user", name, "--data", site.server.data).stdout.strip()


def test_a_person_signs_in_submits_and_shares_through_the_proxy(site, certificates, desk):
    link = account(site, "first")
    assert link.startswith(f"{site.address}/reset?") == site.is_public
    with site.visitor() as person, site.visitor() as guest:
        assert person.get("/").headers["location"].startswith("/sign-in")
        assert person.post("/reset", json={"token": secret_of(link), "password": PASSWORD}).status_code == 204
        assert person.post("/sign-out").status_code == 204
        assert person.get("/api/v1/me").status_code == 401
        answer = person.post("/sign-in", json={"name": "first", "password": PASSWORD})
        name, *flags = (part.strip() for part in answer.headers["set-cookie"].split(";"))
        assert name.startswith("__Host-") and {"Secure", "HttpOnly", "Path=/", "SameSite=lax"} <= set(flags)
        assert ("strict-transport-security" in answer.headers) == site.is_public

        token = person.post("/api/v1/me/tokens", json={"name": "tests"}).json()["secret"]
        desk.write("k.cl", "__kernel void k(__global float *x) { x[get_global_id(0)] *= 3; }")
        desk.write("x.txt", "1.5\n" * 2**19)  # over nginx's own limit on a body
        campaign = desk.campaign_file((desk.folder / "k.cl").read_text(), {"out": {"file": "x.txt"}}, size=2**19)
        words = ["submit", campaign, "--server", site.address, "--token", token, "--wait"]
        assert "certificate verify failed" in halfweave(*words, status=3).stderr
        said = halfweave(*words, env={"SSL_CERT_FILE": str(certificates.authority)}).stderr
        (id_,) = (campaign["id"] for campaign in person.get("/api/v1/campaigns").json())
        assert f"{site.address}/campaigns/{id_}" in said

        shared = person.post(f"/api/v1/campaigns/{id_}/links", json={}).json()["secret"]
        invitation = person.post("/api/v1/teams/first/invitations", json={"role": "viewer"}).json()["secret"]
        assert shared.startswith(f"{site.address}/campaigns/") and invitation.startswith(f"{site.address}/join?")
        assert [guest.get(address).status_code for address in (shared, invitation)] == [200, 200]


def test_a_browser_keeps_the_cookie_and_the_pages_work(site, new_page):
    page = new_page(ignore_https_errors=True)
    page.goto(f"{site.address}/reset?token={secret_of(account(site, 'second'))}")
    page.locator("[name=password]").fill(PASSWORD)
    page.locator("form button").last.click()
    page.get_by_role("heading", name="Campaigns").wait_for()
    assert [(cookie["secure"], cookie["httpOnly"]) for cookie in page.context.cookies()] == [(True, True)]


def test_guessing_is_throttled_by_the_visitors_own_address(site):
    with site.visitor() as owner:
        owner.post("/reset", json={"token": secret_of(account(site, "third")), "password": PASSWORD})

    def sign_in(source, password, claimed):
        with site.visitor(source, **{"X-Forwarded-For": claimed}) as visitor:
            return visitor.post("/sign-in", json={"name": "third", "password": password}).status_code

    # What a visitor claims its address to be changes nothing.
    assert [sign_in("127.0.0.2", "wrong", f"127.0.1.{number}") for number in range(6)] == [401] * 5 + [429]
    assert sign_in("127.0.0.2", PASSWORD, "127.0.0.3") == 429
    assert sign_in("127.0.0.3", PASSWORD, "127.0.0.2") == 204


@pytest.fixture(scope="module")
def redis_port(certificates):
    port = free_port()
    settings = {"bind": "127.0.0.1", "port": 0, "tls-port": port, "tls-auth-clients": "no", "save": ""}
    settings |= {"tls-cert-file": certificates.server, "tls-key-file": certificates.server}
    words = [word for name, value in settings.items() for word in (f"--{name}", value)]
    with listening([program("redis-server"), *words], port):
        yield port


@pytest.mark.parametrize(
    ("address", "refusal"),
    [
        ("localhost:{port}/0", "certificate verify failed"),
        ("127.0.0.1:{port}/0?ssl_ca_certs={authority}", "mismatch"),
        ("localhost:{port}/0?ssl_ca_certs={authority}", None),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=none", None),
    ],
)
def test_redis_has_to_show_a_certificate_for_its_name(certificates, redis_port, tmp_path, address, refusal):
    env = {"HALFWEAVE_BROKER_URL": f"rediss://{address.format(port=redis_port, authority=certificates.authority)}"}
    store = Store(tmp_path / "data")
    store.worker_env = env
    with (
        serving(store, "--no-worker", env=env) as server,
        redis.Redis(port=redis_port, ssl=True, ssl_cert_reqs="none") as direct,
    ):
        if refusal is None:
            with server.worker():
                assert server.ended(server.submit())["state"] == "done"
            return
        direct.flushall()
        server.submit()
        words = ["worker", "--server", server.address, "--token", server.worker_token]
        assert refusal in halfweave(*words, env=env, status=3).stderr
        # Nor does the server get through, when it rings for a worker.
        device = {"name": "idle", "driver": "1", "platform": "none", "kind": "cpu", "number": 0}
        Holder(server.address, server.worker_token).send("POST", "/work/presence", name="idle", device=device)
        until(lambda: "halfweave_broker_failures_total 0" not in server.api.get(f"{server.address}/metrics").text)
        assert direct.keys() == []
