"""The emulator on each OpenCL runtime."""

import pytest

from tests.backends.emulator.emulated import emulator_on


@pytest.fixture
def gpu(runtime):
    return emulator_on(runtime)
