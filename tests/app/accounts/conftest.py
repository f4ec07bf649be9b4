"""The server that a file's tests of accounts share."""

import pytest

from tests.servers import serving


@pytest.fixture(scope="module")
def server(module_store):
    with serving(module_store, "--no-worker") as server:
        yield server
