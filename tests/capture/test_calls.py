"""Each kind of call, from a host in C and one in Python: captured, replayed, and run with variants."""

import sys
from typing import NamedTuple

import pytest

from .programs import HOSTS, around, compiled, exported, output_of, platform_of

pytestmark = pytest.mark.slow


class Host(NamedTuple):
    command: list
    edited: list  # but for the folder of its sources, which goes after the platform
    output: str
    folder: object
    capture: object


@pytest.fixture(scope="module", params=["c", "python"])
def host(request, runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    shipped, platform = folder / "float", platform_of(runtime)
    if request.param == "c":
        command = [compiled(HOSTS / "calls.c", folder / "calls"), platform, HOSTS]
        edited = [compiled(HOSTS / "calls.c", folder / "edited", "-DEDITED"), platform, shipped]
    else:
        command = [sys.executable, HOSTS / "calls.py", platform, HOSTS]
        edited = [sys.executable, HOSTS / "calls.py", platform, shipped, "edited"]
    return Host(command, edited, output_of(command), folder, around(command, "capture", "--out", folder / "captured"))


def test_a_capture_changes_no_output_and_replays_bit_for_bit(host):
    assert host.capture.stdout.splitlines() == host.output.splitlines()
    assert "bit for bit" in host.capture.stderr


def test_the_original_applied_gives_the_same_bits(host, runtime):
    shipped = exported(host.folder / "captured", host.folder / "original", runtime, "*=double")
    done = around(host.command, "apply", shipped)
    assert (done.stdout.splitlines(), done.stderr.count("ran as it is")) == (host.output.splitlines(), 0)


def test_a_variant_applied_gives_the_bits_of_a_host_that_was_edited(host, runtime):
    shipped = exported(host.folder / "captured", host.folder / "float", runtime, "*=float")
    applied = around(host.command, "apply", shipped).stdout.splitlines()
    assert applied == output_of(host.edited).splitlines()
    assert applied != host.output.splitlines()


def test_16_bits_and_vectors_applied_give_the_bits_of_a_cpp_host_that_was_edited(runtime, tmp_path):
    command = [compiled(HOSTS / "blend.cpp", tmp_path / "blend"), platform_of(runtime), HOSTS / "blend.cl"]
    original = around(command, "capture", "--out", tmp_path / "captured")
    assert "bit for bit" in original.stderr
    changes = ["x=bfloat16", "y=half", "blend.a=float", "vector-width=8"]
    shipped = exported(tmp_path / "captured", tmp_path / "shipped", runtime, *changes)
    edited = compiled(HOSTS / "blend.cpp", tmp_path / "edited", "-DEDITED", f"-I{shipped}")
    applied = around(command, "apply", shipped).stdout.splitlines()
    assert applied == output_of([edited, platform_of(runtime), shipped / "blend.cl"]).splitlines()
    assert applied != original.stdout.splitlines()


def test_a_callback_may_enqueue_a_read(runtime, tmp_path):
    command = [compiled(HOSTS / "callback.c", tmp_path / "callback"), platform_of(runtime)]
    assert around(command, "capture", "--out", tmp_path / "captured").stdout == "1.5\n"
    shipped = exported(tmp_path / "captured", tmp_path / "shipped", runtime, "x=half")
    assert around(command, "apply", shipped).stdout == "1.5\n"
