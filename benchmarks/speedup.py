"""`halfweave tune` on memory-bound double kernels: at least 2 times faster within an NRMSE of 1e-3, in a minute."""

from .common import ROOT, Figures, cold_command


def run() -> Figures:
    for campaign in ("examples/stencil/campaign.toml", "tests/cases/heat/campaign.toml"):
        results, seconds, _ = cold_command("tune", ROOT / campaign)
        best = next(variant for variant in results["variants"] if variant["id"] == results["best"])
        speedup, device = best["speedup"], results["device"]
        figure = (
            f"{campaign}: {speedup['value']:.2f}× ({speedup['low']:.2f}–{speedup['high']:.2f}) at NRMSE "
            f"{best['error']:.1e}; {len(results['variants'])} variants in {seconds:.0f} s on "
            f"{device['name']}, {device['platform']}"
        )
        yield figure, speedup["low"] >= 2 and best["error"] <= 1e-3 and seconds < 60
