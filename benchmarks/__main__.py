"""Run the named benchmarks, or all. The exit status is 1 if any figure misses its target."""

import sys

from . import intervals, speedup, weaving

BENCHMARKS = {"speedup": speedup.run, "intervals": intervals.run, "weaving": weaving.run}

if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
    sys.exit(f"unknown benchmark '{unknown.pop()}'; known: {', '.join(BENCHMARKS)}")
missed = False
for name in sys.argv[1:] or BENCHMARKS:
    print(name)
    for figure, met in BENCHMARKS[name]():
        print(f"  {'      ' if met is None else 'met   ' if met else 'MISSED'} {figure}", flush=True)
        missed |= met is False
sys.exit(missed)
