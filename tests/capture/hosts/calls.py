"""A PyOpenCL host with each kind of call. Its arguments are a part of a platform's name, and the sources' folder.

With a third, it is the host that CHANGES.md asks for when all sites are in float.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyopencl as cl

N = 256
platform_name, folder, *edited = sys.argv[1:]
real = np.dtype(np.float32 if edited else np.float64)
context = cl.Context(next(each for each in cl.get_platforms() if platform_name in each.name).get_devices()[:1])
queue = cl.CommandQueue(context)
first = cl.Program(context, Path(folder, "axpy.cl" if edited else "calls.cl").read_text())
first.build(["-I", folder, "-DSHIFT=2"])
second = cl.Program(context, Path(folder, "scale.cl").read_text()).build()


def ramp(seed, count=N):
    return (seed + np.arange(count) / 7).astype(real)


def buffer_of(values, flags=cl.mem_flags.COPY_HOST_PTR):
    return cl.Buffer(context, flags, hostbuf=values)


def show(title, buffer, count=N, dtype=real):
    values = np.empty(count, dtype)
    cl.enqueue_copy(queue, values, buffer)
    print(f"{title}: {values.tolist()}")


def axpy(x, y, items=N, on=queue, **keys):
    cl.Kernel(first, "axpy")(on, (items,), None, x, y, real.type(1.1), **keys)


x, y = buffer_of(ramp(1)), buffer_of(ramp(2))
axpy(x, y)
cl.enqueue_copy(queue, y, ramp(3, 9), dst_offset=5 * real.itemsize)
axpy(x, y)
show("writes", y)

mapped, _ = cl.enqueue_map_buffer(queue, y, cl.map_flags.READ | cl.map_flags.WRITE, 0, N, real)
print(f"maps: {mapped.tolist()}")
mapped[10:40] = ramp(4, 30)
mapped.base.release(queue)
cl.enqueue_copy(queue, x, y, byte_count=100 * real.itemsize, src_offset=8 * real.itemsize)
cl.enqueue_fill_buffer(queue, y, real.type(0.3), 4 * real.itemsize, 8 * real.itemsize)
axpy(x, y)
show("copies and fills", y)

axpy(x, y.get_sub_region(y.size // 2, y.size // 2), N // 2)
show("sub-buffers", y)

own = ramp(5)
shared = buffer_of(own, cl.mem_flags.USE_HOST_PTR)
axpy(x, shared, 128, global_offset=(64,))
cl.Kernel(second, "scale")(queue, (N,), None, shared)
show("host pointers, offsets and programs", shared)

sums = buffer_of(ramp(0, N // 16))
cl.Kernel(first, "sum")(queue, (N,), (16,), y, sums, cl.LocalMemory(16 * real.itemsize))
show("local memory", sums, N // 16)

particles = np.zeros(N, np.dtype([("position", real), ("speed", real), ("id", np.int32)], align=True))
particles["position"], particles["speed"], particles["id"] = ramp(6), ramp(7), np.arange(N)
settings = np.array((3, 0.1), np.dtype([("steps", np.int32), ("dt", real)], align=True))
moved = buffer_of(particles)
cl.Kernel(first, "move")(queue, (N,), None, moved, settings)
show("structs", moved, N, particles.dtype)

picture = cl.image_from_array(context, (np.arange(128, dtype=np.float32) / 11).reshape(4, 8, 4), 4)
sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)
row = buffer_of(ramp(0, 32))
cl.Kernel(first, "sample")(queue, (32,), None, picture, sampler, row)
show("images", row, 32)


def on_own_queue(seed):
    own_queue, terms, total = cl.CommandQueue(context), buffer_of(ramp(seed)), buffer_of(ramp(seed + 1))
    for _ in range(5):
        axpy(terms, total, on=own_queue)
    own_queue.finish()
    return total


with ThreadPoolExecutor(2) as threads:
    for total in list(threads.map(on_own_queue, (8, 10))):
        show("a thread", total)
