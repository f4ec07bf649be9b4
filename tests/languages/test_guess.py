"""The language of a text that has no file name."""

import pytest

from halfweave.languages.guess import file_name_for, language_of_text


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('extern "C" __global__ void k() {}', "cuda"),
        ("// was a __kernel\n__global__ void k() {}", "cuda"),
        ("/* from a __global__ function */ kernel void k(__global float *x) {}", "opencl"),
        ("#ifdef __CUDACC__\n#define KERNEL __global__\n#else\n#define KERNEL __kernel\n#endif", "opencl"),
        ("", "opencl"),
    ],
)
def test_the_keyword_of_its_kernels_tells(text, name):
    assert language_of_text(text).name == name


def test_a_file_is_named_without_namespaces_and_template_arguments():
    assert file_name_for("fluid::reduce<std::size_t, 256>", language_of_text("__global__")) == "reduce.cu"
