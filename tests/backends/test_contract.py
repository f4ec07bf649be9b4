"""What the runner relies on in every back end, with NumPy's answers."""

import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from halfweave.backends.errors import BuildFailed, DeviceError, LaunchFailed, OutOfMemory
from halfweave.backends.registry import list_devices
from halfweave.campaign.images import ImageFormat, Sampler
from halfweave.transforms.builds.together import part_of
from tests.backends.subjects import FOR_ALL, listed, read

KERNELS = ("scale", "groups", "reverse_groups", "spin")
X = np.linspace(-3, 5, 96, dtype=np.float32)
SPARE_BYTES = 8192  # behind those that are worked on, which have to stay as they are


@pytest.fixture(scope="module", params=FOR_ALL)
def device(request):
    with listed(request.param) as device:
        yield device


@pytest.fixture(scope="module")
def context(device):
    return device.open()


@pytest.fixture(scope="module")
def source(device):
    [file] = Path(__file__).parent.glob(f"{device.backend.languages[0]}.*")
    return file.read_bytes()


@pytest.fixture(scope="module")
def program(context, source):
    return context.compile(source, symbols=KERNELS)


@cache
def random_bytes(size, seed):
    return np.random.default_rng(seed).integers(0, 256, size, np.uint8)


def scaled(context, program, by):
    kernel, x, y = program.kernel("scale"), context.upload(X), context.allocate(X.nbytes)
    kernel.set_arguments([x, y, np.float32(by)])
    kernel.launch(X.shape)
    return read(context, y, np.float32)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("halfweave.runner.parent.process", {"cuda", "importlib.metadata", "numpy", "pydantic", "pyopencl"}),
        ("halfweave.runner.handle", {"clang", "cuda", "lark", "pyopencl"}),
    ],
)
def test_the_parent_loads_no_driver_and_starts_its_child_before_anything_heavy(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split())
    assert "halfweave.backends.registry" in loaded
    assert not loaded & unwanted


def test_devices_are_numbered_in_order(device):
    backend = device.backend
    assert [device.number for device in backend.devices()] == list(range(len(backend.devices())))
    assert [device.description.number for device in list_devices()] == list(range(len(list_devices())))


def test_a_kernel_computes_what_numpy_does(context, program):
    np.testing.assert_array_equal(scaled(context, program, 0.3), np.float32(0.3) * X)


def test_options_reach_the_compiler_and_its_macros_are_told(context, source):
    np.testing.assert_array_equal(scaled(context, context.compile(source, ["-DFACTOR=4"], ["scale"]), 0.5), 2 * X)
    assert context.macros(["FACTOR", "UNDEFINED"], ["-DFACTOR=4"]) == {"FACTOR": "4"}


def test_texts_that_are_compiled_together_keep_their_own_kernels(context, source):
    texts = [b"#define FACTOR %d\n" % factor + source for factor in (2, 8)]
    parts = [part_of(text, "hw_", [*KERNELS, "shift"], ["FACTOR"])._replace(symbols=KERNELS) for text in texts]
    first, second = context.compile_together(parts)
    np.testing.assert_array_equal(scaled(context, first, 1), 2 * X)
    np.testing.assert_array_equal(scaled(context, second, 1), 8 * X)


def test_a_failed_build_tells_the_compilers_error_and_harms_nothing(context, source, program):
    with pytest.raises(BuildFailed, match="no_such_name"):
        context.compile(source, ["-DFACTOR=no_such_name"])
    np.testing.assert_array_equal(scaled(context, program, 1), X)


def test_reads_and_writes_start_at_their_offset(context):
    buffer, wanted = context.upload(X), X.copy()
    context.write(buffer, np.float32([7, 8]), 40)
    wanted[10:12] = 7, 8
    part = np.empty(5, np.float32)
    context.read(buffer, part, 36)
    np.testing.assert_array_equal(part, wanted[9:14])
    np.testing.assert_array_equal(read(context, buffer, np.float32), wanted)


@pytest.mark.parametrize("offset", [0, 10])
@pytest.mark.parametrize("size", [6, 2**19 - 2, 2**19, 2**20 + 4098])
def test_a_copy_covers_its_bytes_and_no_others(context, size, offset):
    source, target = random_bytes(size + SPARE_BYTES, 0), random_bytes(size + SPARE_BYTES, 1)
    source_buffer, buffer = context.upload(source), context.upload(target)
    context.copy(buffer, source_buffer, size, offset)
    assert np.array_equal(
        read(context, buffer), np.concatenate([target[:offset], source[:size], target[offset + size :]])
    )


@pytest.mark.parametrize(
    ("pattern_bytes", "count"),
    [(1, 6), (1, 2**19 - 2), (1, 2**19), (1, 2**20 + 4098), (2, 7), (4, 7), (8, 5), (12, 5), (256, 3)],
)
def test_a_fill_covers_its_bytes_and_no_others(context, pattern_bytes, count):
    size = pattern_bytes * count
    pattern, target = random_bytes(pattern_bytes, 2), random_bytes(size + SPARE_BYTES, 1)
    buffer = context.upload(target)
    context.fill(buffer, pattern, size)
    assert np.array_equal(read(context, buffer), np.concatenate([np.tile(pattern, count), target[size:]]))


def test_arguments_stay_until_they_are_set_again_and_launches_run_in_order(context, program):
    kernel, other, x = program.kernel("scale"), program.kernel("scale"), context.upload(X)
    kernel.set_arguments([x, x, np.float32(2)])
    other.set_arguments([x, x, np.float32(0)])
    kernel.launch(X.shape)
    kernel.set_arguments([np.float32(-4).tobytes()], first=2)
    kernel.launch(X.shape)
    np.testing.assert_array_equal(read(context, x, np.float32), -8 * X)


def test_a_launch_has_the_work_groups_that_it_asks_for(context, program):
    kernel, out = program.kernel("groups"), context.allocate(4 * 6 * 8)
    kernel.set_arguments([out])
    kernel.launch((8, 6), (4, 2))
    wanted = np.arange(6).reshape(3, 2).repeat(2, axis=0).repeat(4, axis=1)
    np.testing.assert_array_equal(read(context, out, np.int32).reshape(6, 8), wanted)
    assert kernel.lanes >= 1


def test_each_work_group_has_its_own_local_memory(context, program):
    values = np.arange(32, dtype=np.int32)
    kernel, buffer = program.kernel("reverse_groups"), context.upload(values)
    kernel.set_arguments([buffer, context.local_memory(4 * 8)])
    kernel.launch((32,), (8,))
    np.testing.assert_array_equal(read(context, buffer, np.int32), values.reshape(4, 8)[:, ::-1].ravel())


def test_an_image_keeps_its_pixels_and_a_sampler_clamps_at_its_edge(device, context, program):
    if "cuda" in device.backend.languages:
        with pytest.raises(DeviceError, match=r"texture|image"):
            context.image(ImageFormat("rgba", "float"), (4, 6))
        return
    pixels = X.reshape(4, 6, 4)
    image, got = context.image(ImageFormat("rgba", "float"), (4, 6)), np.empty_like(pixels)
    context.write_image(image, (4, 6), pixels)
    context.read_image(image, (4, 6), got)
    np.testing.assert_array_equal(got, pixels)

    kernel, out = program.kernel("shift"), context.allocate(4 * 4 * 6)
    sampler = context.sampler(Sampler("clamp_to_edge", "nearest", normalized=False))
    kernel.set_arguments([image, sampler, out])
    kernel.launch((6, 4))
    np.testing.assert_array_equal(read(context, out, np.float32).reshape(4, 6), pixels[:, [1, 2, 3, 4, 5, 5], 0])


def test_events_tell_each_launchs_seconds(context, program):
    kernel, x = program.kernel("spin"), context.upload(X)

    def launch(rounds):
        kernel.set_arguments([x, np.int32(rounds)])
        return kernel.launch((1,), (1,))

    started = time.monotonic()
    short, long = [launch(1) for _ in range(5)], launch(3_000_000)
    context.wait_for_start(long)
    context.finish()
    on_host = time.monotonic() - started
    each = [context.seconds([event]) for event in (*short, long)]
    # No device takes less than a quarter of a nanosecond for a step that needs the last one's result.
    assert 3_000_000 * 0.25e-9 < each[-1] < on_host
    assert 0 <= min(each[:-1]) < each[-1] / 10
    assert context.seconds([*short, long]) == pytest.approx(sum(each))


def test_a_buffer_beyond_the_limit_is_out_of_memory(context):
    assert context.limits.buffer_bytes >= 2**27
    assert context.limits.local_bytes >= 2**14
    with pytest.raises(OutOfMemory):
        context.allocate(2**20 * context.limits.buffer_bytes)


def test_a_refused_launch_tells_the_largest_group_and_harms_nothing(context, program):
    kernel, x = program.kernel("spin"), context.upload(X)
    kernel.set_arguments([x, np.int32(0)])
    with pytest.raises(LaunchFailed) as refusal:
        kernel.launch((2**20,), (2**20,))
    largest = refusal.value.largest_group
    kernel.launch((largest,), (largest,))
    # NVIDIA's driver says 256 of any kernel, and takes up to 1024 if the registers allow it.
    with pytest.raises(LaunchFailed):
        kernel.launch((8 * largest,), (8 * largest,))
    with pytest.raises(LaunchFailed) as refusal:
        kernel.set_arguments([np.int32(0)], first=2)
    assert refusal.value.largest_group is None
    np.testing.assert_array_equal(scaled(context, program, 1), X)
