"""The benchmarks against Kernel Tuner judge each front on all of its variants."""

import pytest

from benchmarks.contest.judge import measure_all
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target
from tests.support import CASES


@pytest.mark.slow
def test_variants_after_one_that_hangs_are_measured_too(runtime):
    with Runner() as runner:
        space = runner.prepare(runner.load(Target.at(CASES / "stalls" / "campaign.toml"), runtime)).summary.space
        hangs, runs = space.variant(["count.s=half"]), space.variant(["count.s=double"])
        statuses = {measurement.key: measurement.status for measurement in measure_all(runner, [hangs, runs])}
    assert statuses == {hangs.key: "timed_out", runs.key: "ok"}
