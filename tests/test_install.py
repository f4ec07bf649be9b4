"""What users get from the git URL, away from the checkout."""

import json
import shutil
import subprocess
import sys

import httpx
import pytest

from tests.backends import Store
from tests.servers import serving
from tests.support import ROOT, copy_of_case

pytestmark = pytest.mark.install


def git_url_of_the_tree(copy):
    """A repository of its own, so that what is not committed yet is tested too."""
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*_cache", ".git", ".venv", "__pycache__"))
    author = ["-c", "user.name=Halfweave", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Everything"]):
        subprocess.run(["git", "-C", copy, *author, *words], check=True)
    return f"git+file://localhost{copy}"  # older pips refuse a URL with no host


def test_the_installed_package_tunes_exports_and_serves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Without the machine's own drivers, only the `cpu` extra can give a device.
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    subprocess.run([sys.executable, "-m", "venv", "env"], check=True)
    url = git_url_of_the_tree(tmp_path / "repository")
    subprocess.run(["env/bin/pip", "install", "--quiet", f"halfweave[cpu] @ {url}"], check=True)
    shutil.rmtree(tmp_path / "repository")
    command = tmp_path / "env" / "bin" / "halfweave"

    campaign = copy_of_case("gemm", tmp_path).with_name("fixed_scalars.toml")
    results = json.loads(subprocess.check_output([command, "tune", campaign, "--json", "--report", "report.html"]))
    assert (results["space"], results["stopped"]) == (8, "exhausted")
    assert results["device"]["platform"].startswith("Intel")
    assert "Plotly" in (tmp_path / "report.html").read_text()
    subprocess.run([command, "export", campaign, "--out", "shipped"], check=True)
    assert (tmp_path / "shipped" / "gemm_host.h").exists()

    with serving(Store(tmp_path / "data"), "--example", "matmul", command=[command]) as server:
        (example,) = server.get("/campaigns")
        assert server.ended(example["id"])["state"] == "done"
        assert server.results(example["id"])["best"]
        assert [worker["unconfined"] for worker in server.get("/devices")] == [None]
        with httpx.Client(base_url=server.address, trust_env=False, follow_redirects=True) as browser:
            assert "Matrix product" in browser.get(server.link).text
            for path in (
                "plotly.min.js",
                "frontend/campaign.js",
                "report/results.js",
                "report/halfweave.css",
                "docs/swagger-ui.css",
            ):
                assert browser.get(f"/static/{path}").status_code == 200
