"""The devices that the back ends' contracts are tested on."""

import os
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest

from halfweave.backends.registry import list_devices
from tests import cuda_stand_in
from tests.support import RUNTIMES, any_device, unavailable

STAND_IN = "stand-in"
_WISH = os.environ.get("HALFWEAVE_TEST_DEVICE")
# Each is a value for --device. The GPU check names the only one.
FOR_CUDA = [_WISH] if _WISH else ["emulator", STAND_IN]
FOR_ALL = [_WISH] if _WISH else [RUNTIMES[0], pytest.param(RUNTIMES[1], marks=pytest.mark.slow), *FOR_CUDA]


@contextmanager
def listed(wish):
    any_device()  # which shows this process where the runtimes are
    with cuda_stand_in.plugged_in() if wish == STAND_IN else nullcontext():
        device = next((device for device in list_devices() if device.description.answers_to(wish)), None)
        yield device or unavailable(f"there is no device '{wish}' here")


def read(context, buffer, dtype=np.uint8):
    values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    context.read(buffer, values)
    return values
