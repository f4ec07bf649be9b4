"""Run the named benchmarks, or all. The exit status is 1 if any figure misses its target."""

import compileall
import sys

from . import (
    by_hand,
    conversions,
    dashboard,
    growth,
    intervals,
    load,
    loading,
    overhead,
    peer,
    recommendations,
    recovery,
    scaling,
    sites,
    speedup,
    trades,
    weaving,
)
from .common import ROOT

_WHOLE_MODULES = (speedup, by_hand, intervals, weaving, conversions, scaling, load, dashboard, overhead, recovery)
_PARTS = (
    *(recommendations.agreement, recommendations.nothing_to_gain, recommendations.busy),
    *(peer.brute_force, trades.stragglers, trades.checksums, trades.unseen),
)
BENCHMARKS = {
    module.__name__.rpartition(".")[2]: module.run for module in (*_WHOLE_MODULES, growth, loading, sites, peer)
}
BENCHMARKS |= {part.__name__: part for part in _PARTS}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"unknown benchmark '{unknown.pop()}'; known: {', '.join(BENCHMARKS)}")
# An installed package has its bytecode, and a checkout may not.
compileall.compile_dir(ROOT / "halfweave", quiet=1)
missed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(name)
    for figure, met in BENCHMARKS[name]():
        print(f"  {'      ' if met is None else 'met   ' if met else 'MISSED'} {figure}", flush=True)
        missed |= met is False
sys.exit(missed)
