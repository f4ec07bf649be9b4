"""What the runner also relies on in a back end for CUDA: templates, variables and dynamic shared memory."""

import numpy as np
import pytest

from halfweave.backends.errors import LaunchFailed
from tests.backends.subjects import FOR_CUDA, listed, read

SOURCE = b"""
#include <cuda_fp16.h>
namespace filter { __constant__ float weights[3] = {1, 2, 3}; }
__device__ int total = 5;
struct Line { double slope; char offset; };

template <class T, int By> __global__ void times(T *x, const T *unless, Line line)
{
    if (!unless) x[threadIdx.x] = T(By * float(x[threadIdx.x]) * line.slope + line.offset);
}

__global__ void weigh(float *out)
{
    static int calls;
    out[0] = filter::weights[0] + 10 * filter::weights[1] + 100 * filter::weights[2];
    out[1] = total++;
    out[2] = calls++;
}

extern "C" __global__ void last_of_shared(int *out, int count)
{
    extern __shared__ int values[];
    for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = i;
    __syncthreads();
    if (threadIdx.x == 0) out[0] = values[count - 1];
}
"""
SYMBOLS = ("times<__half, 3>", "times<float, 5>", "weigh", "last_of_shared", "filter::weights", "total")


@pytest.fixture(scope="module", params=FOR_CUDA)
def context(request):
    with listed(request.param) as device:
        if "cuda" not in device.description.languages:
            pytest.skip("the device that was asked for runs no CUDA")
        yield device.open()


@pytest.fixture(scope="module")
def built(context):
    program = context.compile(SOURCE, symbols=SYMBOLS)
    return program, program.save_variables()


@pytest.fixture
def program(built):
    program, variables = built
    variables.restore()
    return program


def weighed(context, program, *symbols):
    kernel, out = program.kernel("weigh"), context.allocate(12)
    kernel.set_arguments([out, *symbols])
    kernel.launch((1,), (1,))
    return read(context, out, np.float32).tolist()


@pytest.mark.parametrize(("name", "dtype", "by"), [("times<__half, 3>", "f2", 3), ("times<float, 5>", "f4", 5)])
def test_an_instance_of_a_template_takes_a_null_pointer_and_a_struct(context, program, name, dtype, by):
    line = np.array((0.5, 7), np.dtype([("slope", "f8"), ("offset", "i1")], align=True))
    kernel, x = program.kernel(name), context.upload(np.arange(8, dtype=dtype))
    kernel.set_arguments([x, None, line.tobytes()])
    kernel.launch((8,), (8,))
    np.testing.assert_array_equal(read(context, x, dtype), by * np.arange(8) / 2 + 7)


def test_restoring_undoes_what_kernels_and_symbols_did_to_variables(context, built, program):
    weights = context.symbol("filter::weights", context.upload(np.float32([4, 5, 6])), 12, is_written=False)
    assert weighed(context, program) == [321, 5, 0]
    assert weighed(context, program, weights) == [654, 6, 1]
    built[1].restore()
    assert weighed(context, program) == [321, 5, 0]


def test_a_symbol_is_copied_in_at_each_launch_and_back_only_if_it_is_written(context, program):
    kernel, out, total = program.kernel("weigh"), context.allocate(12), context.upload(np.int32([40, -1]))
    kernel.set_arguments([out, context.symbol("total", total, 4, is_written=True)])
    kernel.launch((1,), (1,))
    kernel.launch((1,), (1,))
    assert read(context, total, np.int32).tolist() == [42, -1]
    context.write(total, np.int32([7]))
    assert weighed(context, program, context.symbol("total", total, 4, is_written=False))[1] == 7
    assert read(context, total, np.int32).tolist() == [7, -1]


def test_more_bytes_than_a_variable_holds_are_refused(context, program):
    with pytest.raises(LaunchFailed, match="weights"):
        weighed(context, program, context.symbol("filter::weights", context.allocate(24), 24, is_written=False))
    assert weighed(context, program)[0] == 321


def test_a_block_can_have_all_of_the_shared_memory_and_no_more(context, program):
    out, most = context.allocate(4), context.limits.local_bytes

    def last_of(size):
        kernel = program.kernel("last_of_shared")
        kernel.set_arguments([out, np.int32(size // 4), context.local_memory(size)])
        kernel.launch((64,), (64,))
        return read(context, out, np.int32)[0]

    assert most > 48 * 2**10
    assert [last_of(size) for size in (most, 400)] == [most // 4 - 1, 99]
    with pytest.raises(LaunchFailed, match="shared"):
        last_of(most + 4)
    assert last_of(most) == most // 4 - 1


def test_an_argument_of_another_size_is_refused(context, program):
    kernel = program.kernel("last_of_shared")
    with pytest.raises(LaunchFailed):
        kernel.set_arguments([context.allocate(4), np.int64(1), context.local_memory(4)])
        kernel.launch((1,), (1,))
