import pytest

from tests.cuda.lab import CudaLab, emulator


@pytest.fixture
def cuda(tmp_path):
    return CudaLab(tmp_path, emulator())


@pytest.fixture
def reader(tmp_path):
    """A lab with no device."""
    return CudaLab(tmp_path, None)
