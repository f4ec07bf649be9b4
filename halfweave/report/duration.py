"""Sentences about a search's time: how long it will take, and what a search that had too little would need."""

import math

from halfweave.problem.summary import Summary
from halfweave.results.durations import expected_seconds, rounded_up
from halfweave.results.expectations import Expectations
from halfweave.results.results import Results
from halfweave.results.rivals import CLEAR_GAIN

from . import wording

_FEW = 30  # variants
_FAR_MORE = 1.5


def forecast(summary: Summary) -> str | None:
    """None until the original has made a pass."""
    if summary.original_pass is None:
        return None
    a_pass = f"A pass takes {wording.duration(summary.original_pass.seconds)}"
    if summary.emulated:
        a_pass = (
            "A pass is slow to emulate" if summary.has_long_pass else "The emulator finds errors, and times nothing"
        )
    if summary.has_long_pass:
        a_pass += ", so variants are screened on a part of it, and the winners run on the whole"
    expected, limit = rounded_up(expected_seconds(summary)), summary.time_limit
    if limit == math.inf:
        return f"{a_pass}. The search should take about {expected:,} s."
    if expected < limit:
        return f"{a_pass}. The search should take about {expected:,} s, and {limit:,.0f} s at most."
    if expected < _FAR_MORE * limit:
        return f"{a_pass}. The search should take about all of its {limit:,.0f} s."
    return f"{a_pass}. The search has {limit:,g} s, and could use about {expected:,} s."


def too_short(results: Results) -> str | None:
    """If the search could try too little to say that nothing is to be gained."""
    if results.stopped != "time":
        return None
    tried = len(results.tried.latest) - 1
    if tried < min(results.summary.space.count - 1, _FEW):
        what = f"it tried {wording.counted(tried, 'variant')}" if tried else "it tried no variant"
    elif _has_only_screened_leader(results):
        leader = "fastest" if results.is_timed else "smallest"
        what = f"of {wording.counted(tried, 'variant')}, the {leader} got no whole pass"
    else:
        return None
    return f"The time was too short for this search: {what}. {how_to_go_on(results)}"


def how_to_go_on(results: Results) -> str:
    seconds = results.seconds_for_longer_search
    return f"To go on from here, search longer: give --seconds {seconds}, or seconds = {seconds} under [search]."


def _has_only_screened_leader(results: Results) -> bool:
    if not results.screened or results.history.candidate or results.history.recommended is not results.original:
        return False
    leader = Expectations(results.tried).history.leader
    return leader is not None and leader.is_screened and results.tried.gain(leader) > CLEAR_GAIN
