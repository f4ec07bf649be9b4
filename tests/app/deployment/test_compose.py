"""docker-compose.yml, as Compose reads it. No container is started: its commands run as plain processes."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

import pytest
import redis
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import OWN_PAGE, PASSWORD, SMALL_KERNEL, Holder, browser, running, secret_of, until
from tests.stores import Redis, free_port, postgres, program
from tests.support import ROOT, unavailable

pytestmark = pytest.mark.deployment

PROFILES = ("--profile", "nvidia", "--profile", "emulator")
WORKERS = ("worker", "emulator-worker", "nvidia-worker", "cuda-worker")


def compose_config(env):
    own = shutil.which("docker-compose")
    if not (own or shutil.which("docker")):
        unavailable("Docker Compose is missing")
    with tempfile.NamedTemporaryFile("w") as file:
        print(*(f"{name}={value}" for name, value in env.items()), sep="\n", file=file, flush=True)
        command = [*([own] if own else ["docker", "compose"]), "--env-file", file.name, *PROFILES, "config"]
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
    assert services.keys() == {"postgres", "redis", "app", *WORKERS}
    for service in services.values():
        user = service.get("user") or stages[service["build"]["target"]].rpartition("\nUSER ")[2].split()[0]
        assert user in ("postgres", "redis", "halfweave")
        assert service["healthcheck"]["test"][0] == "CMD"
    for worker in (services[name] for name in WORKERS):
        known = {name for name, value in secrets.items() if value in str(worker)}
        assert known == {"HALFWEAVE_WORKER_TOKEN", "REDIS_WORKER_PASSWORD"}
        assert set(worker["networks"]).isdisjoint(services["postgres"]["networks"])
    assert services["nvidia-worker"]["profiles"] == services["cuda-worker"]["profiles"] == ["nvidia"]
    assert services["cuda-worker"]["deploy"] == services["nvidia-worker"]["deploy"]


class Deployment(ExitStack):
    """The services as plain processes, with folders of their own for the containers' paths."""

    def __init__(self, services, secrets, folder):
        super().__init__()
        self.services, self.secrets, self.folder, self.port = services, secrets, folder, free_port()
        self.address = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.folder.mkdir()
        database = self.enter_context(postgres(self.secrets["POSTGRES_PASSWORD"]))
        database.new_database(self.services["postgres"]["environment"]["POSTGRES_USER"])
        command = [word.replace("/deploy/", f"{ROOT}/deploy/") for word in self.services["redis"]["command"]]
        self.broker = self.enter_context(Redis(command, self.services["redis"]["environment"]))
        self.places = {
            "/tmp/": f"{self.folder}/",
            "/data": f"{self.folder}/data",
            "0.0.0.0": "127.0.0.1",
            "postgres:5432": f"127.0.0.1:{database.port}",
            "redis:6379": f"127.0.0.1:{self.broker.port}",
            "//app:8470": "//127.0.0.1:8470",
            "8470": str(self.port),
        }
        return self

    def here(self, value):
        for theirs, ours in self.places.items():
            value = value.replace(theirs, ours)
        return value

    def environment(self, name):
        own = {key: self.here(value) for key, value in self.services[name]["environment"].items()}
        path = [Path(sys.executable).parent, Path(program("pg_isready")).parent, os.environ["PATH"]]
        return own | {"PATH": os.pathsep.join(map(str, path))} | (self.broker.env if name == "redis" else {})

    def run(self, name, command, **options):
        environment = os.environ | self.environment(name)
        return subprocess.run(list(map(self.here, command)), env=environment, capture_output=True, text=True, **options)

    def is_healthy(self, name):
        return self.run(name, self.services[name]["healthcheck"]["test"][1:]).returncode == 0

    def up(self):
        for name in ("app", "worker"):
            self.enter_context(running(map(self.here, self.services[name]["command"]), self.environment(name)))
            until(lambda: self.is_healthy(name))  # noqa: B023 (it is called at once)

    def follow(self, line, host_folder):
        """A line of the docs. Gives what it prints."""
        printed = ""
        words = shlex.split(line, comments=True)
        for command in (list(group) for is_joint, group in groupby(words, lambda word: word == "&&") if not is_joint):
            match command:
                case ["docker", "compose", "cp", source, "."]:
                    shutil.copy(self.here(source.removeprefix("app:")), host_folder)
                    continue
                case ["docker", "compose", "exec", name, *inner]:
                    done = self.run(name, inner)
                case ["docker", "compose", "run", "--rm", "-T", name, *inner, "<", file]:
                    with (host_folder / file).open("rb") as given:
                        done = self.run(name, inner, stdin=given)
                case _:
                    raise AssertionError(f"this test cannot follow {command}")
            assert done.returncode == 0, done.stderr
            printed += done.stdout
        return printed


def documented(words):
    lines = (ROOT / "docs/deployment.md").read_text().splitlines()
    return next(line for line in lines if line.startswith("docker compose") and words in line)


def test_the_services_commands_make_a_working_deployment_that_is_backed_up_and_restored(services, secrets, tmp_path):
    with Deployment(services, secrets, tmp_path / "first") as first:
        assert list(map(first.is_healthy, ("postgres", "redis", "app", "worker"))) == [True, True, False, False]
        first.up()
        link = first.follow(documented("add-user"), tmp_path)
        with browser(first.address, headers=OWN_PAGE) as client:
            client.post("/reset", json={"token": secret_of(link), "password": PASSWORD})
            token = client.post("/api/v1/me/tokens", json={"name": "tests"}).json()["secret"]
        person = Holder(first.address, token)
        id_ = person.submit()
        assert person.ended(id_)["state"] == "done"
        results = person.results(id_)

        text = Holder(first.address, secrets["HALFWEAVE_METRICS_TOKEN"]).api.get(f"{first.address}/metrics").text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        assert {
            sample.labels["state"] for sample in samples if sample.name == "halfweave_campaigns" and sample.value
        } == {"done"}
        assert [sample.value for sample in samples if sample.name == "halfweave_workers"] == [1]
        for _ in ("tonight", "tomorrow"):
            first.follow(documented("admin backup"), tmp_path)

    with Deployment(services, secrets, tmp_path / "second") as second:
        second.follow(documented("admin restore"), tmp_path)
        second.up()
        person = Holder(second.address, token)
        assert person.results(id_) == results
        assert person.api.get(f"/campaigns/{id_}/files/scale.cl").text == SMALL_KERNEL
        assert person.ended(person.send("POST", f"/campaigns/{id_}/again")["id"])["state"] == "done"
        second.follow(documented("admin backup"), tmp_path)


def test_the_images_context_builds_a_wheel_with_its_licence(tmp_path):
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert (rules[0], rules[-1]) == ("*", "**/__pycache__")
    context = tmp_path / "context"
    context.mkdir()
    for name in (rule.removeprefix("!") for rule in rules[1:-1]):
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, context / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, context)
    command = [sys.executable, "-m", "pip", "wheel", "--verbose", "--no-deps", "--wheel-dir", tmp_path, context]
    built = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True)
    assert "SetuptoolsDeprecationWarning" not in built.stdout
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        (licence,) = (name for name in wheel.namelist() if name.endswith("licenses/LICENSE"))
        assert wheel.read(licence) == (ROOT / "LICENSE").read_bytes()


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
