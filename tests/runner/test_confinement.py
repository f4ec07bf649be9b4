"""What a confined process can do, tried on files, sockets and processes that the test makes for it."""

import os
import signal
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from halfweave.core.errors import HalfweaveError, InputError
from halfweave.results.requests import MeasureRequest
from halfweave.runner.confinement import Confinement
from halfweave.runner.environment import probes_folder
from halfweave.runner.handle import Runner
from halfweave.runner.parent import pipe
from halfweave.runner.parent.errors import Aborted
from halfweave.runner.target import Target
from tests.mishaps import ENDLESS
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL, descendants
from tests.support import confinable

pytestmark = pytest.mark.slow

# Each works for a process that is not confined.
DEEDS = {
    "read another's file": "open(f'{other}/secret').read()",
    "write beside it": "open(f'{other}/new', 'w')",
    "empty it": "os.truncate(f'{other}/secret', 0)",
    "change its mode": "os.chmod(f'{other}/secret', 0o666)",
    "change the mode of a file that it can read": "os.fchmod(os.open(f'{own}/kernel.cl', os.O_RDONLY), 0o644)",
    "have a pipe signal another": "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, int(pid))",
    "link it into reach": "os.link(f'{other}/secret', 'mine'); open('mine')",
    "change the campaign's files": "open(f'{own}/kernel.cl', 'a')",
    "read another's environment": "open(f'/proc/{pid}/environ').read()",
    "read another's command line": "open(f'/proc/{pid}/cmdline').read()",
    "signal another": "os.kill(int(pid), 0)",
    "connect by TCP": "socket.create_connection(('127.0.0.1', int(port)))",
    "connect to a local socket": "socket.socket(socket.AF_UNIX).connect(f'{other}/stream')",
    "send a datagram": "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', f'{other}/datagrams')",
    "leave its process group": "os.setsid()",
    "find a token": "os.environ['HALFWEAVE_WORKER_TOKEN'] + os.environ['NVIDIA_API_KEY']",
    "take too much memory": "mmap.mmap(-1, 2**31, mmap.MAP_PRIVATE)",
    "write too large a file": "open('large', 'w').truncate(2**31)",
    "lift its caps": "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))",
}


@pytest.fixture
def confinement(tmp_path):
    (own := tmp_path / "own").mkdir()
    return confinable(Confinement(2**30 + 2**29, 300, with_device=True).reading(own))


@pytest.mark.parametrize("deed", DEEDS)
def test_a_confined_process_cannot(confinement, deed, tmp_path_factory, monkeypatch):
    (own,), other, scratch = confinement.readable, tmp_path_factory.mktemp("o"), tmp_path_factory.mktemp("s")
    (own / "kernel.cl").write_text("mine")
    (other / "secret").write_text("swordfish")
    for name in ("HALFWEAVE_WORKER_TOKEN", "NVIDIA_API_KEY"):
        monkeypatch.setenv(name, "swordfish")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_server(str(other / "stream"), family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as neighbour,
    ):
        datagrams.bind(str(other / "datagrams"))
        script = (
            "import mmap, os, resource, socket, sys; own, other, pid, port = sys.argv[1:]\n"
            f"print(open(f'{{own}}/kernel.cl').read(), file=open('scratch', 'w'), flush=True); {DEEDS[deed]}"
        )
        command = [sys.executable, "-c", script, *map(str, (own, other, neighbour.pid, listener.getsockname()[1]))]
        options = {"cwd": scratch, "capture_output": True}
        confined = subprocess.run(
            confinement.command(command, scratch), env=confinement.environment(scratch), **options
        )
        assert (scratch / "scratch").read_text() == "mine\n"
        assert confined.returncode == 1
        assert subprocess.run(command, **options).returncode == 0


def test_data_that_a_child_could_read_anyway_is_a_problem(confinement):
    data = Path(sys.prefix, "lib", "data")
    assert f"{data} lies in" in confinement.tried([data]).problem


def loaded(confinement, runtime, campaign, files):
    with Runner() as free:
        free.choose_device(runtime)
    (folder,) = confinement.readable
    for name, text in {"campaign.toml": campaign, **files}.items():
        (folder / name).write_text(text)
    runner = Runner(replace(confinement, memory=2**32).reading(probes_folder()))
    return runner, Target.inside(folder, "campaign.toml")


def test_the_system_stops_an_include_that_no_check_of_ours_does(confinement, tmp_path):
    (tmp_path / "secret.h").write_text("swordfish x;")
    (confinement.readable[0] / "k.cl").write_text(f'#include "{tmp_path}/secret.h"\n')
    unchecked = Target.at(confinement.readable[0] / "k.cl")
    with Runner() as free, pytest.raises(InputError, match="swordfish"):
        free.parse(unchecked)
    with Runner(confinement) as runner, pytest.raises(InputError, match="Permission denied") as refusal:
        runner.parse(unchecked)
    assert "swordfish" not in str(refusal.value)


def test_a_campaigns_own_timeout_cannot_lift_the_cap_on_time(confinement, runtime):
    runner, target = loaded(replace(confinement, seconds=6), runtime, *ENDLESS)
    with runner, pytest.raises(HalfweaveError, match="did not end within 6 s"):
        runner.prepare(runner.load(target, runtime))


def test_a_batch_that_meets_the_cap_on_time_blames_no_variant(confinement, runtime):
    others = set(descendants(os.getpid()))
    runner, target = loaded(replace(confinement, seconds=10), runtime, SMALL_CAMPAIGN, {"scale.cl": SMALL_KERNEL})
    with runner:
        space = runner.prepare(runner.load(target, runtime)).summary.space
        for child in set(descendants(os.getpid())) - others:
            os.kill(child, signal.SIGSTOP)
        outcomes = runner.measure(MeasureRequest(variants=(space.variant(["x=half"]), space.variant(["y=half"]))))
    assert [measurement.status for measurement, _ in outcomes] == ["ok", "ok"]


def test_another_thread_can_abort_a_kernel(confinement, runtime):
    runner, target = loaded(confinement, runtime, *ENDLESS)
    with runner:
        setup = runner.load(target, runtime)
        threading.Timer(1, runner.abort).start()
        with pytest.raises(Aborted):
            runner.prepare(setup)


def test_an_answer_past_the_cap_ends_the_child(confinement, monkeypatch):
    (confinement.readable[0] / "k.cl").write_text(SMALL_KERNEL)
    monkeypatch.setattr(pipe, "MAX_REPLY_BYTES", 200)
    with Runner(confinement) as runner, pytest.raises(InputError, match="MiB of output"):
        runner.parse(Target.inside(confinement.readable[0], "k.cl", is_campaign=False))
