"""`halfweave tune` on memory-bound double kernels: at least 2 times faster within an NRMSE of 1e-3, in a minute."""

import os
import tempfile

from .common import ROOT, Figures, timed_command


def run() -> Figures:
    for campaign in ("examples/stencil/campaign.toml", "tests/cases/heat/campaign.toml"):
        # With an empty cache, the time includes probing the device.
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "XDG_CACHE_HOME": cache}
            results, seconds = timed_command("tune", ROOT / campaign, environment=environment)
        best = next(one for one in results["variants"] if one["id"] == results["best"])
        speedup, device = best["speedup"], results["device"]
        figure = (
            f"{campaign}: {speedup['value']:.2f}× ({speedup['low']:.2f}–{speedup['high']:.2f}) at NRMSE "
            f"{best['error']:.1e}; {len(results['variants'])} variants in {seconds:.0f} s on "
            f"{device['name']}, {device['platform']}"
        )
        yield figure, speedup["low"] >= 2 and best["error"] <= 1e-3 and seconds < 60
