"""Generated CUDA kernels give the bits that the rules give in NumPy, and that the same kernel gives in OpenCL."""

import re

import numpy as np
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from tests.cuda.lab import ITEMS
from tests.support import EVERY_FORMAT, Lab, any_device, assert_same_bits
from tests.transforms.rules import BUFFERS, Evaluation, kernels


def in_cuda(kernel, *, as_template):
    """The kernel's OpenCL text as a CUDA programmer would write it. The template has its floats as `T`."""
    text = kernel.source.replace("#pragma OPENCL FP_CONTRACT OFF", "").replace("__global ", "")
    text = text.replace("__kernel", "__global__").replace("get_global_id(0)", "blockIdx.x * blockDim.x + threadIdx.x")
    head, helper, body = re.split(r"(?m)^(?=\w+ h\(|__global__)", text)
    if not as_template:
        return f"{head}__device__ {helper}{body}"
    body = re.sub(r"\((float|double)\)\(", r"static_cast<\1>(", body)
    return f"{head}__device__ {helper}template <class T> {re.sub(r'float', 'T', body)}"


@pytest.mark.slow
@settings(max_examples=settings.default.max_examples // 2)
@given(kernel=kernels(lanes=[1]), as_template=st.booleans(), data=st.data())
def test_variants_compute_what_the_rules_say_and_what_they_do_in_opencl(cuda, kernel, as_template, data):
    random = np.random.default_rng(0)
    inputs = {name: random.normal(1, 1, (ITEMS, 1)) * 2.0 ** random.integers(-3, 4) for name in BUFFERS}
    buffers = {name: values[:, 0] for name, values in inputs.items()}
    source, name = in_cuda(kernel, as_template=as_template), "k<float>" if as_template else "k"
    campaign = cuda.campaign(source, buffers, [*BUFFERS, 1.37], grid=2, block=ITEMS // 2, kernel=name)
    assert campaign.source() == source
    assert not campaign.pins
    options = ["-cl-fp32-correctly-rounded-divide-sqrt"]
    in_opencl = Lab(cuda.folder, any_device()).campaign(
        kernel.source, buffers, [*BUFFERS, 1.37], ITEMS, options=options
    )
    assert campaign.choices == in_opencl.choices

    offered = data.draw(st.sampled_from([EVERY_FORMAT, ("half", "half", "half", "float"), ("half",)]))
    formats = {
        name: data.draw(st.sampled_from(("float", "double") if site.literals else offered), label=name)
        for name, site in campaign.sites.items()
    }
    chosen = [f"{name}={format_}" for name, format_ in formats.items()]
    arithmetic = data.draw(st.sampled_from(["half", "float"]))
    note(campaign.source(*chosen, arithmetic=arithmetic))
    wanted = Evaluation(kernel, formats, arithmetic, {**inputs, "s": np.full((ITEMS, 1), 1.37)}).values["out"].numbers
    assert_same_bits(campaign.run(*chosen, arithmetic=arithmetic)["out"], wanted[:, 0])
    if not in_opencl.device.capabilities.hidden_half:
        assert_same_bits(in_opencl.run(*chosen, arithmetic=arithmetic)["out"], wanted[:, 0])
