"""A server keeps kernels to their own campaign, or says that it cannot."""

import errno
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import tifffile

from halfweave.runner.confinement import Confinement
from tests.servers import COMMAND, SMALL_CAMPAIGN, SMALL_KERNEL, problem, serving, until
from tests.stores import Store
from tests.support import confinable

pytestmark = pytest.mark.slow

# As on a kernel that was built without it.
WITHOUT_LANDLOCK = [
    *(sys.executable, "-c"),
    f"""
import os, sys, pyseccomp
calls = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
calls.add_rule(pyseccomp.ERRNO({errno.ENOSYS}), "landlock_create_ruleset")
calls.load()
os.execv(sys.argv[1], sys.argv[1:])""",
    *COMMAND,
]


@pytest.fixture(scope="module")
def server(module_store):
    confinable(Confinement(2**30, 60))
    with serving(module_store, env={"HALFWEAVE_PUBLIC_URL": "https://halfweave.example"}) as server:
        yield server


@pytest.fixture
def secret(tmp_path):
    file = tmp_path / "secret.h"
    file.write_text("swordfish is no type;")
    return file


@pytest.mark.parametrize(
    "spelling",
    [
        '#include "{}"',
        "#include <{}>",
        '#include "../../../../../../../../../../..{}"',
        '#define WHERE "{}"\n#include WHERE',
        '#inc\\\nlude "{}"',
        '%:import "{}"',
        '#include "{}.none"',
    ],
)
@pytest.mark.sqlite_only
def test_an_include_from_outside_is_refused_and_shows_nothing(server, secret, spelling):
    response = server.post(files={"scale.cl": f"{spelling.format(secret)}\n{SMALL_KERNEL}"})
    assert problem(response, 422).endswith("this #include reaches outside the campaign's files")
    assert "swordfish" not in response.text


def test_an_include_that_only_the_device_sees_is_refused_too(server, secret):
    kernel = f'#if __OPENCL_VERSION__ > 120\n#include "{secret}"\n#endif\n'
    state = server.ended(server.submit(files={"scale.cl": kernel + SMALL_KERNEL}))
    assert state["state"] == "failed"
    assert state["message"].endswith("this #include reaches outside the campaign's files")
    assert "swordfish" not in server.api.get(f"/campaigns/{state['id']}/results").text


def test_a_file_cannot_be_embedded_either(server, secret):
    response = server.post(files={"scale.cl": f'__constant char text[] = {{\n#embed "{secret}"\n}};\n{SMALL_KERNEL}'})
    assert problem(response, 422).startswith("scale.cl:2")


def test_a_shared_server_prints_no_key_and_gives_out_its_public_address(server):
    assert "token" not in server.link
    assert server.send("POST", "/teams/admin/invitations")["secret"].startswith("https://halfweave.example/join?")
    assert [worker["unconfined"] for worker in until(lambda: server.get("/devices"))] == [None]


@pytest.mark.sqlite_only
def test_a_shared_server_takes_no_worker_that_cannot_confine(server):
    with server.worker(command=WITHOUT_LANDLOCK, stderr=subprocess.PIPE) as worker:
        said = worker.communicate(timeout=120)[1]
    assert worker.returncode == 2
    assert "the server has no --allow-unconfined: Landlock is not available" in said


def test_without_landlock_a_server_says_so_and_stays_on_loopback_unless_told(tmp_path):
    store, everywhere = Store(tmp_path), ("--host", "0.0.0.0", "--no-worker")
    refused = subprocess.run(
        [*WITHOUT_LANDLOCK, "serve", "--port", "0", "--data", tmp_path, *everywhere], capture_output=True
    )
    assert refused.returncode == 3
    assert b"kernels cannot be confined here: Landlock is not available" in refused.stderr

    with serving(store, command=WITHOUT_LANDLOCK) as server:
        assert "Kernels are not confined on this server" in server.api.get(f"{server.address}/").text
        assert server.ended(server.submit())["state"] == "done"
    with serving(store, *everywhere, "--allow-unconfined", command=WITHOUT_LANDLOCK, stderr=subprocess.PIPE) as server:
        assert "kernels cannot be confined here" in server.process.stderr.readline()
        assert len(server.get("/campaigns")) == 1


def test_the_libraries_for_data_files_work_in_a_confined_child(server, tmp_path):
    values = np.arange(1, 65) / 7
    with h5py.File(tmp_path / "0.h5", "w") as file:
        file["x"] = values
    scipy.io.savemat(tmp_path / "1.mat", {"x": values})
    scipy.io.mmwrite(tmp_path / "2.mtx", values[:, None])
    tifffile.imwrite(tmp_path / "3.tif", values.reshape(8, 8), compression="lzw")
    pd.Series(values).to_excel(tmp_path / "4.xlsx")
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    first, *others = sorted(files)
    campaign = SMALL_CAMPAIGN.replace("65536", "64").replace('init = "uniform(1, 2)"', f'file = "{first}"')
    campaign += "".join(f'[[validate]]\nbuffers.x.file = "{name}"\n' for name in others)
    id_ = server.submit(campaign, files | {"scale.cl": SMALL_KERNEL})
    assert server.ended(id_)["state"] == "done" and server.results(id_)["other_inputs"] == others
