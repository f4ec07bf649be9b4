"""What users get, away from this checkout: from a clone by the README, from the git URL, and from a wheel."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement

from tests.servers import SMALL_KERNEL, Holder, secret_of, serving, until
from tests.stores import Store
from tests.support import ROOT, copy_of_case

pytestmark = pytest.mark.install


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A repository of its own, so that what is not committed yet is tested too."""
    monkeypatch.chdir(tmp_path)
    for name in ("PYTHONPATH", "MAKEFLAGS", "MAKELEVEL", "ARGS", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    copy = tmp_path / "repository"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*_cache", ".git", ".venv", "__pycache__"))
    author = ["-c", "user.name=Halfweave", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Everything"]):
        subprocess.run(["git", "-C", copy, *author, *words], check=True)
    return copy


def blocks_of(page):
    """The language, the name of the file if it is one, and the text."""
    return re.findall(r"^```(\w*) ?(\S*)\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands_in_prose(page):
    spans = re.findall(r"`([^`\n]+)`", (ROOT / page).read_text())
    return {span for span in spans if span.startswith(("make ", "halfweave ", "pip ", "python ", ". "))}


def shell(script, folder):
    return subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def follow(blocks, folder, activate):
    printed = []
    for language, file, text in blocks:
        if file or language == "python":
            (folder / (file or "sample.py")).write_text(text)
        if not file:
            script = {"sh": text, "python": "python sample.py"}[language]
            printed.append(shell(f"{activate}\n{script}", folder))
    return "".join(printed)


@contextmanager
def serving_by(line, folder):
    with subprocess.Popen(
        line, shell=True, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as make:
        try:
            link = next(line.split()[-1] for line in make.stdout if line.startswith("Sign in:"))
            yield Holder(link.partition("/sign-in")[0], secret_of(link))
        finally:
            os.killpg(make.pid, signal.SIGINT)
            make.stdout.read()


def test_every_command_of_the_readme_and_the_tutorial_works_in_a_fresh_clone(repository, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    subprocess.run(["git", "clone", "--quiet", repository, clone], check=True)
    own = os.pathsep.join(
        part for part in os.environ["PATH"].split(os.pathsep) if Path(part) != Path(sys.executable).parent
    )
    monkeypatch.setenv("PATH", own)
    monkeypatch.setenv("HALFWEAVE_PORT", "0")
    (_, _, first), *others = blocks_of("README.md")
    run, test = first.splitlines()
    activate = f". '{clone}/.venv/bin/activate'"

    with serving_by(run, clone) as server:
        until(lambda: server.get("/campaigns"))
        assert server.ended(server.get("/campaigns")[0]["id"])["state"] == "done"
        monkeypatch.setenv("HALFWEAVE_SERVER", server.address)
        monkeypatch.setenv("HALFWEAVE_TOKEN", server.token)
        empty = tmp_path / "an empty folder"
        empty.mkdir()
        printed = follow(blocks_of("docs/tutorial.md"), empty, activate)
        assert "conductivity" in printed and "within the budget" in printed and "the original" in printed
        assert [campaign["state"] for campaign in server.get("/campaigns")] == ["done"] * 3

    (clone / "kernel.cl").write_text(SMALL_KERNEL)
    follow(others, clone, activate)
    assert {"kernel.cl", "blend.cl", "CHANGES.md"} <= {file.name for file in (clone / "shipped").iterdir()}
    # The whole of this is a group of its own in CI.
    assert " passed" in shell(f"PYTEST_ADDOPTS=tests/test_cases.py {test}", clone)

    (clone / "docs" / "dashboard.png").unlink()
    in_prose = {"make screenshot", "halfweave tune examples/nbody/campaign.toml"}
    for command in in_prose:
        shell(f"{activate}\n{command}", clone)
    assert (clone / "docs" / "dashboard.png").exists()
    elsewhere = {"make run", "make test", ". .venv/bin/activate", "halfweave tune", 'pip install "halfweave @ git+URL"'}
    assert commands_in_prose("README.md") | commands_in_prose("docs/tutorial.md") == in_prose | elsewhere
    shutil.rmtree(clone)


def assert_does_the_main_job(folder):
    command = folder / "env" / "bin" / "halfweave"
    campaign = copy_of_case("gemm", folder).with_name("fixed_scalars.toml")
    results = json.loads(subprocess.check_output([command, "tune", campaign, "--json", "--report", "report.html"]))
    assert (results["space"], results["stopped"]) == (8, "exhausted")
    assert results["device"]["platform"].startswith("Intel")
    assert "Plotly" in (folder / "report.html").read_text()
    subprocess.run([command, "export", campaign, "--out", "shipped"], check=True)
    assert (folder / "shipped" / "gemm_host.h").exists()

    program = shutil.copy(ROOT / "examples" / "programs" / "eigenvalue.py", folder)
    subprocess.run(
        [command, "capture", "--out", "captured", "--", folder / "env" / "bin" / "python", program], check=True
    )
    assert (folder / "captured" / "campaign.toml").exists()

    cuda = shutil.copytree(ROOT / "examples" / "cuda-stencil", folder / "cuda") / "campaign.toml"
    results = json.loads(subprocess.check_output([command, "tune", cuda, "--json", "--device", "emulator"]))
    assert results["emulated"] and results["smallest"] not in (None, results["original"])

    with serving(Store(folder / "data"), "--example", "protected", command=[command]) as server:
        (example,) = server.get("/campaigns")
        assert server.ended(example["id"])["state"] == "done"
        assert server.results(example["id"])["protected"]
        assert [worker["unconfined"] for worker in server.get("/devices")] == [None]
        with httpx.Client(base_url=server.address, trust_env=False, follow_redirects=True) as browser:
            assert "Protected product" in browser.get(server.link).text
            assert browser.get("/manual/changelog").status_code == 200
            for path in (
                "plotly.min.js",
                "frontend/campaign.js",
                "report/results.js",
                "report/halfweave.css",
                "docs/swagger-ui.css",
            ):
                assert browser.get(f"/static/{path}").status_code == 200


@pytest.mark.parametrize("origin", ["git URL", "wheel"])
def test_the_installed_package_tunes_exports_captures_runs_cuda_and_serves(repository, tmp_path, monkeypatch, origin):
    # Without the machine's own drivers, only the `cpu` extra can give a device.
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    wanted = [f"halfweave[cpu,cuda] @ git+file://localhost{repository}"]  # older pips refuse a URL with no host
    if origin == "wheel":
        subprocess.run(["env/bin/pip", "wheel", "--quiet", "--no-deps", repository], check=True)
        dependencies = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
        oldest = [
            f"{dependency.name}=={bound.version}"
            for dependency in dependencies
            for bound in dependency.specifier
            if bound.operator == ">="
        ]
        wanted = [f"{next(tmp_path.glob('*.whl'))}[cpu,cuda]", *oldest]
    # Most modules of the dependencies are never imported. The others are compiled on first use.
    subprocess.run(["env/bin/pip", "install", "--quiet", "--no-compile", *wanted], check=True)
    shutil.rmtree(repository)
    assert_does_the_main_job(tmp_path)
    shutil.rmtree("env")
