"""A device on which no spelling of the fixed formats is right loses those formats, and nothing else."""

import numpy as np
import pytest

from halfweave.backends.opencl import fixed_probe
from halfweave.core.errors import InputError
from halfweave.runner.child.sources import ParsedTarget
from halfweave.runner.target import Target
from tests.support import SILENT, Loaded, any_device, assert_same_bits

from .oracle import held

SOURCE = "__kernel void k(__global const float *x, __global float *out) { out[0] = x[0]; }"
BUFFERS = {"x": np.float32([300.3]), "out": 1}


@pytest.fixture(scope="module")
def capabilities():
    """The probe really runs, with kernels whose fixed16 has another scale than it expects."""
    right_text = fixed_probe._text
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixed_probe, "_text", lambda *keys: right_text(*keys).replace("0x1p-10f", "0x1p-9f"))
        return any_device().context.probe()


@pytest.fixture
def parsed(lab, capabilities, monkeypatch):
    monkeypatch.setattr(lab.device, "capabilities", capabilities)

    def parse(**keys):
        campaign = lab.campaign_file(SOURCE, BUFFERS, ranges={"x": [280, 320]}, **keys)
        return ParsedTarget(Target.at(campaign), lab.device, SILENT)

    return parse


def test_the_default_search_keeps_the_other_fitted_format(lab, parsed):
    target = parsed()
    campaign = Loaded(target.problem, lab.device)
    assert campaign.sites["x"].also_tried == ("scaled_half",)
    assert target.summary.warnings == ()
    scale = campaign.space.variant(["x=scaled_half"]).encodings["x"].scale
    assert_same_bits(campaign.run("x=scaled_half")["out"], held(BUFFERS["x"], "scaled_half", scale, 0))
    with pytest.raises(InputError, match="'x' cannot be fixed8: this device fails"):
        campaign.woven("x=fixed8")


def test_a_campaign_that_lists_a_fixed_format_is_told(parsed):
    summary = parsed(search={"formats": ["half", "fixed16", "e4m3"]}).summary
    assert summary.space.sites_by_name["x"].choices == ("float", "half", "e4m3")
    [warning] = summary.warnings
    assert "search.formats: fixed16 is not tried, because this device fails" in warning
