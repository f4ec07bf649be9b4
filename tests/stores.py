"""What a server keeps its state in: SQLite, or a PostgreSQL and a Redis that the tests start on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import redis

from tests.servers import descendants, until
from tests.support import ROOT, unavailable


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    """Debian keeps PostgreSQL's and nginx off the path."""
    folders = [
        os.environ["PATH"],
        "/usr/sbin",
        *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
    ]
    return shutil.which(name, path=os.pathsep.join(folders)) or unavailable(f"the program {name} is missing")


class Daemon:
    was_killed = False

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    def start(self):
        until(self._answers, 60)

    def _answers(self):
        # PostgreSQL refuses to start until the last of a killed one's processes is gone.
        if self.process is None or self.process.poll() is not None:
            assert self.process is None or self.was_killed, f"it ended with status {self.process.returncode}"
            self.process = self._spawn()
        with suppress(psycopg.OperationalError, redis.ConnectionError):
            return self._ping()

    def kill(self):
        self.was_killed = True
        for pid in [self.process.pid, *descendants(self.process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()


class Postgres(Daemon):
    def __init__(self, folder, password=None, prefix=()):
        self._prefix = prefix
        self.port, self.password, self.process = free_port(), password or secrets.token_hex(), None
        self._data = folder / "data"
        self._as = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # which PostgreSQL refuses
            shutil.chown(folder, "nobody")
            self._as["user"] = "nobody"
        options = ["--username=halfweave", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
        subprocess.run([program("initdb"), self._data, *options, "--no-sync"], check=True, **self._as)

    def _spawn(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        command, settings = [program("postgres"), "-D", self._data, *options], dict(self._as)
        if self._prefix and "user" in settings:  # only root can enter root's namespace
            command = ["setpriv", "--reuid", settings.pop("user"), *command]
        return subprocess.Popen([*self._prefix, *command], **settings)

    def url(self, database):
        return f"postgresql://halfweave:{self.password}@127.0.0.1:{self.port}/{database}"

    def _ping(self):
        with psycopg.connect(self.url("postgres")):
            return True

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Daemon):
    """A Redis with the logins of a deployment."""

    def __init__(self, command=("sh", ROOT / "deploy/redis.sh"), env=None):
        program("redis-server")
        self.port, self.process, self._command = free_port(), None, command
        passwords = env or {f"REDIS_{user}_PASSWORD": secrets.token_hex() for user in ("APP", "WORKER")}
        self.env = passwords | {"REDIS_BIND": "127.0.0.1", "REDIS_PORT": str(self.port)}

    def _spawn(self):
        return subprocess.Popen(self._command, env=os.environ | self.env, stdout=subprocess.DEVNULL)

    def url(self, user):
        return f"redis://{user}:{self.env[f'REDIS_{user.upper()}_PASSWORD']}@127.0.0.1:{self.port}/0"

    def _ping(self):
        with redis.from_url(self.url("app")) as connection:
            return connection.ping()


@contextmanager
def postgres(password=None, prefix=()):
    # Not among pytest's folders, which its user may not be able to enter.
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder), password, prefix) as server:
        yield server


class Store:
    """One installation's data folder, database and broker."""

    def __init__(self, data, database=None, broker=None):
        self.data, self.postgres, self.redis = data, database, broker
        self.env, self.worker_env = {}, {}
        if database:
            self.env = {"HALFWEAVE_DATABASE_URL": database.new_database(), "HALFWEAVE_BROKER_URL": broker.url("app")}
            self.worker_env = {"HALFWEAVE_BROKER_URL": broker.url("worker")}
        self.database_url = self.env.get("HALFWEAVE_DATABASE_URL", f"sqlite:///{data}/halfweave.db")


@contextmanager
def new_store(data, database=None):
    with ExitStack() as stack:
        broker = stack.enter_context(Redis()) if database else None
        yield Store(data, database, broker)
