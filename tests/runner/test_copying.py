"""Buffers are restored to the byte, whatever their size."""

import numpy as np
import pyopencl as cl
import pytest

from halfweave.runner.copying import Copier


@pytest.mark.parametrize("size", [6, 2**19 - 2, 2**19, 2**20 + 4098])
def test_a_copy_and_a_fill_cover_their_bytes_and_no_others(lab, size):
    queue, copier = lab.device.queue, Copier(lab.device.queue)
    source, target = np.random.default_rng(0).integers(0, 256, (2, size + 8192), np.uint8)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    on_device = [cl.Buffer(queue.context, flags, hostbuf=values) for values in (target, source)]
    got = np.empty_like(target)

    copier.copy(*on_device, size)
    cl.enqueue_copy(queue, got, on_device[0])
    assert np.array_equal(got, np.concatenate([source[:size], target[size:]]))

    copier.fill(on_device[0], 0xF3, size)
    cl.enqueue_copy(queue, got, on_device[0])
    assert np.array_equal(got, np.concatenate([np.full(size, 0xF3), target[size:]]))
