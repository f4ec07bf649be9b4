"""Made-up results of a program whose speedup is mostly not from precision, on a machine whose speed drifts."""

from halfweave.campaign.quality import Quality
from halfweave.core.sites import Mark, Site
from halfweave.problem.host.export import Export
from halfweave.problem.space import Space
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from tests.report.made_up import DEVICE
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL

DEFINITIONS = "/* Definitions for the changes below, by Halfweave. */\n" + "typedef ushort hw_half;\n" * 80 + "\n"
LAUNCHES = {"multiply": 30, "scale": 10}


def _interval(value, low, high):
    return {"value": value, "low": low, "high": high}


def _variant(formats, error, speedup, seconds, buffer_bytes, **more):
    trial = {"accepted": True, "error": error, "speedup": _interval(0.9, 0.85, 0.95), "original_seconds": 2}
    figures = {"status": "ok", "confirmed": True, "bounds_checked": True, "launches": LAUNCHES, "program": trial}
    figures |= {"seconds": seconds, "original_seconds": seconds * speedup["value"], "buffer_bytes": buffer_bytes}
    figures |= {"energy": {"joules": None, "ratio": 1 / speedup["value"], "source": "model"}}
    return Measurement(
        formats=dict(zip("xy", formats.split(), strict=True)), error=error, speedup=speedup, **figures | more
    )


VARIANTS = {
    "original": _variant(
        "double double",
        0,
        _interval(1, 1, 1),
        0.18,
        4096,
        program=None,
        kernel_seconds={"multiply": 0.162, "scale": 0.018},
    ),
    "noisy": _variant("float double", 1e-7, _interval(2, 1.5, 4000), 0.09, 3072),
    # The original took 0.84 s beside it, and 0.18 s beside the others.
    "best": _variant(
        "fixed16 float",
        4e-4,
        _interval(76, 70, 80),
        0.0111,
        1536,
        parameters={"multiply.vector-width": 16},
        encodings={"x": {"scale": 2**-10, "offset": 300}},
        speedup_of_precision=_interval(1.9, 1.8, 2),
        kernel_seconds={"multiply": 0.00444, "scale": 0.00666},
        growth=[{"launches": 4, "share": 0.1, "error": 4e-5}, {"launches": 40, "share": 1, "error": 4e-4}],
    ),
    "coarse": _variant("half half", 5e-3, _interval(90, 85, 95), 0.002, 1024),
    "careful": _variant("float float", 2e-7, _interval(3, 2.9, 3.1), 0.06, 2048),
}
IDS = {name: measurement.key for name, measurement in VARIANTS.items()}


SLOWER_AND_SMALLER = _variant("half half", 5e-4, _interval(0.6, 0.5, 0.7), 0.3, 1024)


def results(choice=None, variants=None):
    buffers = {"x": ("x", "x_next", "x_before"), "y": ("y",)}
    sites = [
        Site(
            name=name,
            declared="double",
            choices=("double", "float", "half", "fixed16"),
            marks=[Mark(file="scale.cl", line=2, word=name)],
            buffers=buffers[name],
        )
        for name in buffers
    ]
    summary = Summary(
        name="Product",
        space=Space(sites=sites),
        sources=["scale.cl"],
        kernel_files=["scale.cl"],
        quality=Quality(budget=1e-3),
        program="solver",
    )
    device = DEVICE.model_copy(update={"meter": None})
    return Results(summary, device, variants or VARIANTS.values(), "converged", choice)


def record(folder, choice=None, variants=None):
    files = {"campaign.toml": folder / "campaign.toml", "scale.cl": folder / "scale.cl"}
    files["campaign.toml"].write_text(SMALL_CAMPAIGN)
    files["scale.cl"].write_text(SMALL_KERNEL)

    def export_of(key):
        woven = DEFINITIONS + SMALL_KERNEL.replace("by * x[i]", f"by * x[i] /* {key} */")
        return Export(sources={"scale.cl": SMALL_KERNEL if key == IDS["original"] else woven})

    return CampaignRecord(results(choice, variants), export_of, "campaign.toml", files)
