"""docker-compose.yml, as Compose reads it. No container is started: its commands run as plain processes."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import redis
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.backends import Redis, free_port, postgres, program
from tests.servers import OWN_PAGE, PASSWORD, Holder, browser, running, secret_of, until
from tests.support import ROOT, unavailable

pytestmark = pytest.mark.deployment


def compose_config(env):
    own = shutil.which("docker-compose")
    if not (own or shutil.which("docker")):
        unavailable("Docker Compose is missing")
    with tempfile.NamedTemporaryFile("w") as file:
        print(*(f"{name}={value}" for name, value in env.items()), sep="\n", file=file, flush=True)
        command = [*([own] if own else ["docker", "compose"]), "--env-file", file.name, "--profile", "nvidia", "config"]
        bare = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
        return subprocess.run(command, cwd=ROOT, env=bare, capture_output=True, text=True)


@pytest.fixture(scope="module")
def secrets():
    return dict(
        line.split("=") for line in subprocess.check_output([ROOT / "deploy/make-secrets.sh"], text=True).split()
    )


@pytest.fixture(scope="module")
def services(secrets):
    config = compose_config(secrets)
    assert config.returncode == 0, config.stderr
    return yaml.safe_load(config.stdout.replace("$$", "$"))["services"]


def test_no_secret_has_a_default(secrets):
    assert len(set(secrets.values())) == len(secrets)
    for name in secrets.keys() - {"HALFWEAVE_METRICS_TOKEN"}:  # without which there is no such token
        refusal = compose_config({key: value for key, value in secrets.items() if key != name})
        assert (refusal.returncode != 0, name in refusal.stderr) == (True, True)


def test_each_service_is_checked_is_not_root_and_knows_only_its_own_secrets(services, secrets):
    stages = {stage.split()[2]: stage for stage in (ROOT / "deploy/Dockerfile").read_text().split("FROM ")[1:]}
    assert services.keys() == {"postgres", "redis", "app", "worker", "nvidia-worker"}
    for service in services.values():
        user = service.get("user") or stages[service["build"]["target"]].rpartition("\nUSER ")[2].split()[0]
        assert user in ("postgres", "redis", "halfweave")
        assert service["healthcheck"]["test"][0] == "CMD"
    for worker in (services["worker"], services["nvidia-worker"]):
        known = {name for name, value in secrets.items() if value in str(worker)}
        assert known == {"HALFWEAVE_WORKER_TOKEN", "REDIS_WORKER_PASSWORD"}
        assert set(worker["networks"]).isdisjoint(services["postgres"]["networks"])
    assert services["nvidia-worker"]["profiles"] == ["nvidia"]


def test_the_services_commands_make_a_working_deployment(services, secrets, tmp_path):
    def here(value):
        for theirs, ours in places.items():
            value = value.replace(theirs, ours)
        return value

    def environment(name):
        own = {key: here(value) for key, value in services[name]["environment"].items()}
        path = [Path(sys.executable).parent, Path(program("pg_isready")).parent, os.environ["PATH"]]
        return own | {"PATH": os.pathsep.join(map(str, path))} | (broker.env if name == "redis" else {})

    def run(name, command):
        return subprocess.run(
            list(map(here, command)), env=os.environ | environment(name), capture_output=True, text=True
        )

    def is_healthy(name):
        return run(name, services[name]["healthcheck"]["test"][1:]).returncode == 0

    with ExitStack() as stack:
        database, port = stack.enter_context(postgres(secrets["POSTGRES_PASSWORD"])), free_port()
        database.new_database(services["postgres"]["environment"]["POSTGRES_USER"])
        places = {"/deploy/": f"{ROOT}/deploy/"}
        broker = stack.enter_context(
            Redis(list(map(here, services["redis"]["command"])), services["redis"]["environment"])
        )
        places = {
            "/tmp/": f"{tmp_path}/",
            "/data": f"{tmp_path}/data",
            "0.0.0.0": "127.0.0.1",
            "postgres:5432": f"127.0.0.1:{database.port}",
            "redis:6379": f"127.0.0.1:{broker.port}",
            "//app:8470": "//127.0.0.1:8470",
            "8470": str(port),
        }
        assert list(map(is_healthy, ("postgres", "redis", "app", "worker"))) == [True, True, False, False]
        for name in ("app", "worker"):
            stack.enter_context(running(map(here, services[name]["command"]), environment(name)))
            until(lambda: is_healthy(name))  # noqa: B023 (it is called at once)

        link = run("app", ["halfweave", "admin", "add-user", "first", "--administrator"]).stdout
        client = stack.enter_context(browser(address := f"http://127.0.0.1:{port}", headers=OWN_PAGE))
        client.post("/reset", json={"token": secret_of(link), "password": PASSWORD})
        person = Holder(address, client.post("/api/v1/me/tokens", json={"name": "tests"}).json()["secret"])
        assert person.ended(person.submit())["state"] == "done"

        text = Holder(address, secrets["HALFWEAVE_METRICS_TOKEN"]).api.get(f"{address}/metrics").text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        assert {one.labels["state"] for one in samples if one.name == "halfweave_campaigns" and one.value} == {"done"}
        assert [one.value for one in samples if one.name == "halfweave_workers"] == [1]


@pytest.mark.parametrize(
    "command",
    [
        "KEYS *",
        "FLUSHALL",
        "CONFIG GET *",
        "ACL LIST",
        "SET a b",
        "LLEN other",
        "LPUSH halfweave.0 x",
        "DEL halfweave.0",
        "SADD halfweave.1 x",
    ],
)
def test_a_workers_redis_login_can_only_take_from_the_queues(command):
    with Redis() as broker, redis.from_url(broker.url("worker")) as worker, redis.from_url(broker.url("app")) as app:
        app.lpush("halfweave.0", "ring")
        with pytest.raises(redis.exceptions.NoPermissionError):
            worker.execute_command(*command.split())
        assert worker.brpop(["halfweave.0"], 1) == (b"halfweave.0", b"ring")
        with pytest.raises(redis.AuthenticationError):
            redis.Redis(port=broker.port, retry=None).ping()
