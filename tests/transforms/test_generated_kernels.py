"""Woven variants of generated kernels give the bits that the rules give in NumPy."""

import numpy as np
import pytest
from hypothesis import given, note
from hypothesis import strategies as st

from tests.support import EVERY_FORMAT, assert_same_bits
from tests.transforms.rules import BUFFERS, Evaluation, kernels

ITEMS = 64
# OpenCL lets these two be a few steps off unless it is asked.
OPTIONS = ["-cl-fp32-correctly-rounded-divide-sqrt"]


@pytest.mark.slow
@given(kernel=kernels(), data=st.data())
def test_variants_compute_what_the_rules_say_bit_for_bit(lab, kernel, data):
    random = np.random.default_rng(0)
    inputs = {name: random.normal(1, 1, (ITEMS, kernel.lanes)) * 2.0 ** random.integers(-3, 4) for name in BUFFERS}
    buffers = {name: values if kernel.lanes > 1 else values[:, 0] for name, values in inputs.items()}
    campaign = lab.campaign(kernel.source, buffers, [*BUFFERS, 1.37], ITEMS, options=OPTIONS)
    assert campaign.source() == kernel.source
    assert not campaign.pins

    # Half operations need several halves to meet, which even odds would make rare.
    offered = data.draw(st.sampled_from([EVERY_FORMAT, ("half", "half", "half", "float"), ("half",)]))
    formats = {
        name: data.draw(st.sampled_from(("float", "double") if site.literals else offered), label=name)
        for name, site in campaign.sites.items()
    }
    settings = [f"{name}={format_}" for name, format_ in formats.items()]
    # NVIDIA's driver fuses operations on halves, whatever the source says.
    arithmetic = data.draw(st.sampled_from(["float"] if lab.device.capabilities.hidden_half else ["half", "float"]))
    note(campaign.source(*settings, arithmetic=arithmetic))
    wanted = Evaluation(kernel, formats, arithmetic, {**inputs, "s": np.full((ITEMS, 1), 1.37)}).values["out"].numbers
    assert_same_bits(campaign.run(*settings, arithmetic=arithmetic)["out"].reshape(ITEMS, -1), wanted)
