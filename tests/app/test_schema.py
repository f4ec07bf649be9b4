"""Schemathesis sends what the OpenAPI document allows, and what it does not."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.app.fake_worker import FakeWorker, id_of, measured
from tests.servers import TOKEN, serving

pytestmark = pytest.mark.slow

EXAMPLES = "15"


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, "--no-worker", env={"HALFWEAVE_LEASE_SECONDS": "3000"}) as server:
        yield server


def assert_no_server_error(server, folder, token, known, *flags):
    """`known` are values for parameters, without which nearly every request would end as a 404."""
    lines = [f'"path.{name}" = "{value}"' for name, value in known.items()]
    (folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.address}/openapi.json", *flags]
    command += ["--checks", "not_a_server_error", "--seed", "0", "--max-examples", EXAMPLES, "--mode", "all"]
    command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--generation-database", "none"]
    command += ["--header", f"Authorization: Bearer {token}", "--request-timeout", "120"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={"NO_PROXY": "*"})
    print(run.stdout[-1500:])
    assert run.returncode == 0, run.stdout + run.stderr
    metrics = server.api.get(f"{server.address}/metrics").text
    assert 'status="5' not in metrics
    return metrics


def test_no_request_of_a_person_is_a_server_error(server, tmp_path):
    id_, worker = server.submit(), FakeWorker(server)
    worker.claim()
    worker.measure(measured())
    known = {"campaign": id_, "variant": id_of(measured()), "team": server.get("/teams")[0]["id"], "user": "admin"}
    known["kernel"] = server.get(f"/campaigns/{id_}")["kernel"]
    people = ["--exclude-path-regex", "/work/"]
    metrics = assert_no_server_error(server, tmp_path, TOKEN, known, *people, "--exclude-method", "DELETE")
    assert 'route="add_comment",status="201"' in metrics
    assert_no_server_error(server, tmp_path, TOKEN, {}, *people)


def test_no_request_of_a_worker_is_a_server_error(server, tmp_path):
    owner = server.team("other", "owner")
    id_, worker = owner.submit(device="none"), FakeWorker(server, "real")
    while worker.claim() != id_:
        worker.report(end={"failure": "in the way"})
    metrics = assert_no_server_error(
        server, tmp_path, server.worker_token, {"job": worker.lease["id"]}, "--include-path-regex", "/work/"
    )
    assert 'route="report_on_job",status="422"' in metrics
    for route in ("/campaigns", "/devices", f"/campaigns/{id_}/results"):
        owner.get(route)
