"""Results whose figures are made up, with one of each kind of variant that a page or an export has to show."""

import numpy as np

from halfweave.campaign.quality import Quality
from halfweave.core.device_profile import Profile
from halfweave.core.devices import Device
from halfweave.core.sites import Mark, Site
from halfweave.measure.spread import SpreadCounter
from halfweave.problem.host.export import Export
from halfweave.problem.space import Space
from halfweave.problem.summary import Case, Summary
from halfweave.results.measurement import Measurement
from halfweave.results.record import CampaignRecord
from halfweave.results.results import Results
from tests.browsers import HOSTILE
from tests.servers import SMALL_CAMPAIGN, SMALL_KERNEL

SITES = ("x", "y", HOSTILE)
PROFILE = Profile(
    complete=False,
    vector_width=4,
    rates=[
        {"format": name, "width": 4, "bytes_per_second": 1e11, "operations_per_second": rate}
        for name, rate in {"double": 2.5e11, "float": 1e12, "half": 2e10}.items()
    ],
    bandwidths=[(2**20, 4e11), (2**26, 1e11)],
    launch_seconds=1e-5,
)
DEVICE = Device(name=HOSTILE, driver="0", platform="made up", kind="other", number=0, meter="made up", profile=PROFILE)
_COUNTER = SpreadCounter("absolute", (3, 4), 12)
_COUNTER.add(0, np.arange(12.0), np.ones(12, bool))
GRID = _COUNTER.spread()


def variant(formats, error=None, gain=None, energy=None, **more):
    figures = {"status": "ok", "error": error, "confirmed": True, "bounds_checked": True, "buffer_bytes": 1024}
    if gain:
        reach = 0 if gain == 1 else 0.1
        figures |= {"seconds": 4e-3 / gain, "speedup": {"value": gain, "low": gain - reach, "high": gain + reach}}
        figures |= {
            "samples": [4e-3 / gain] * 6,
            "original_samples": [4e-3] * 6,
            "work": {"bytes": 10**8, "operations": {"double": 10**8}},
            "energy": {"joules": energy, "ratio": energy, "source": "made up"},
        }
    return Measurement(formats=dict(zip(SITES, formats.split(), strict=True)), **figures | more)


def checked(error):
    return {"checks": [{"case": "other", "status": "ok", "error": error}]}


VARIANTS = {
    "original": variant("double double double", 0, 1, 1),
    "careful": variant("float double double", 1e-7, 1.5, 0.8, **checked(1e-7)),
    "best": variant("float float half", 1e-5, 2, 0.7, **checked(2e-5), spreads={"y": GRID}),
    "frugal": variant("float half double", 4e-5, 1.2, 0.2),
    "unsafe": variant("half float double", 2e-4, 3, 0.5, **checked(5e-2)),
    "emulated": variant("half half half", 5e-4, 3.5, 0.6, arithmetic="half", emulated=True),
    "coarse": variant("half half double", 1e-2, 2.5, 0.4),
    "overflows": variant("half double double", status="nonfinite", message=HOSTILE),
    "crashes": variant("double half double", status="crashed", message="\t@SUM(A1)"),
}
IDS = {name: measurement.key for name, measurement in VARIANTS.items()}


def results():
    marks = [Mark(file="scale.cl", line=2, word=word) for word in ("x", "y", "by")]
    choices = ("double", "float", "half")
    sites = [
        Site(name=name, declared="double", choices=choices, marks=[mark])
        for name, mark in zip(SITES, marks, strict=True)
    ]
    summary = Summary(
        name=HOSTILE,
        space=Space(sites=sites),
        sources=["scale.cl"],
        kernel_files=["scale.cl"],
        quality=Quality(budget=1e-3),
        cases=[Case(name=HOSTILE, fingerprint="other")],
    )
    return Results(summary, DEVICE, VARIANTS.values(), "converged")


def record(folder):
    files = {"campaign.toml": folder / "campaign.toml", "scale.cl": folder / "scale.cl"}
    files["campaign.toml"].write_text(SMALL_CAMPAIGN)
    files["scale.cl"].write_text(f"{SMALL_KERNEL}// {HOSTILE}\n")
    return CampaignRecord(
        results(), lambda key: Export(sources={"scale.cl": f"// {key} {HOSTILE}"}), "campaign.toml", files
    )
