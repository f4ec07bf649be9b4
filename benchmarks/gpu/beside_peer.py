"""One of the comparison's kernels, briefly: Halfweave's search, and a sample of Kernel Tuner's brute force."""

import sys
import tempfile
from pathlib import Path

from ..common import cold_command
from ..contest.problem import Contest
from ..peer import extrapolated

_SEARCH_SECONDS, _SAMPLE_SECONDS = 8, 2


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        contest = Contest(name, Path(scratch))
        campaign = contest.campaign(seconds=_SEARCH_SECONDS, vectorize=True, cheap_math=True)
        results, seconds, _ = cold_command("tune", campaign)
        print(
            f"Halfweave, after {seconds:.0f} s and {len(results['variants'])} variants: {results['verdict']}",
            flush=True,
        )
        if not results["device"]["native_half"]:
            print("Kernel Tuner was not run: its kernels need the type half, which this device lacks.")
            return
        sample = contest.tuned_by_peer(results["device"]["platform"], "random_sample", 0, _SAMPLE_SECONDS)
    size = contest.space.size
    print(f"Kernel Tuner, from {len(sample.trials)} variants: {extrapolated(sample, size):.0f} s for all {size:,}")


if __name__ == "__main__":
    main(sys.argv[1])
