"""Run the named benchmarks, or all. The exit status is 1 if any figure misses its target."""

import compileall
import sys

from . import (
    by_hand,
    conversions,
    dashboard,
    fitted,
    growth,
    intervals,
    load,
    loading,
    long_passes,
    memory,
    overhead,
    peer,
    peer_by_default,
    programs,
    recommendations,
    recovery,
    scaling,
    sites,
    speedup,
    stretches,
    trades,
    weaving,
)
from .common import ROOT

BENCHMARKS = {
    "speedup": speedup.run,
    "by_hand": by_hand.run,
    "fitted": fitted.run,
    "intervals": intervals.run,
    "weaving": weaving.run,
    "conversions": conversions.run,
    "scaling": scaling.run,
    "load": load.run,
    "dashboard": dashboard.run,
    "overhead": overhead.run,
    "recovery": recovery.run,
    "growth": growth.run,
    "loading": loading.run,
    "sites": sites.run,
    "programs": programs.run,
    "memory": memory.run,
    "long_passes": long_passes.searches,
    "whole_passes": long_passes.against_whole_passes,
    "stretches": stretches.run,
    "more_steps": long_passes.ten_times_the_steps,
    "peer": peer.run,
    "peer_short": peer_by_default.short_passes,
    "peer_long": peer_by_default.long_passes,
    "agreement": recommendations.agreement,
    "nothing_to_gain": recommendations.nothing_to_gain,
    "busy": recommendations.busy,
    "stragglers": trades.stragglers,
    "checksums": trades.checksums,
    "unseen": trades.unseen,
}
_MARKS = {True: "met", False: "MISSED", None: ""}  # a figure with no target has None

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"unknown benchmark '{unknown.pop()}'; known: {', '.join(BENCHMARKS)}")
# An installed package has its bytecode, and a checkout may not.
compileall.compile_dir(ROOT / "halfweave", quiet=1)
missed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(name)
    for figure, met in BENCHMARKS[name]():
        print(f"  {_MARKS[met]:6} {figure}", flush=True)
        missed |= met is False
sys.exit(missed)
