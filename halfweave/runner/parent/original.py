"""Have the child study the original: its reference, its operations, its divergence and its ranges."""

from halfweave.core.errors import MachineError, RunError
from halfweave.core.ranges import Fit, Range
from halfweave.problem.summary import Setup, Summary
from halfweave.results.measurement import Ranges
from halfweave.results.objectives import objective_of
from halfweave.runner.messages import (
    Answer,
    Command,
    CountOperations,
    FitRanges,
    OriginalStudy,
    ProfileDivergence,
    ProfileRanges,
    StudyOriginal,
)
from halfweave.transforms.stragglers.parameters import CUT

from . import causes, devices
from .errors import ChildLost, OutOfTime
from .supervisor import Supervisor

_SHARE_FOR_COUNTING, _BUILD_SECONDS = 0.15, 3  # of the search's time limit, and on top of that
_NO_ROOFLINE = "there is no roofline, and no estimate of energy"


def prepare(supervisor: Supervisor, setup: Setup, *, for_search: bool) -> Setup:
    """Start a session, and add to the summary what only a device can tell."""
    summary = setup.summary
    if setup.device.emulated:
        summary = summary.model_copy(update={"emulated": True})
    supervisor.summary = summary
    warnings = list(summary.warnings)
    is_timed = objective_of(summary).is_timed
    if for_search and is_timed:
        try:
            devices.profile(supervisor, complete=False)
        except MachineError as error:
            warnings.append(f"{_NO_ROOFLINE}: {error}")
    supervisor.start_session()
    study = _study(supervisor)
    summary = supervisor.summary = summary.model_copy(update={"original_pass": study.original_pass})
    found = {
        "warnings": (*warnings, *study.warnings),
        "disagreement": causes.explain(supervisor, study.disagreement, None) if study.disagreement else None,
        "huge_elements": study.huge_elements,
        "not_widened": study.not_widened,
    }
    summary = summary.model_copy(update=found)
    if for_search:
        summary = _with_profiles(supervisor, summary) if is_timed else _with_space_worth_searching(summary)
    return Setup(summary=summary, device=supervisor.device or setup.device)


def _with_space_worth_searching(summary: Summary) -> Summary:
    """A warning names what the campaign has asked for in vain."""
    whole, warnings = summary.space, list(summary.warnings)
    space = objective_of(summary).worth_searching(whole)
    left_out = list(whole.tuning.choices)
    if whole.asks_for_parameters:
        left_out += [
            parameter.name for parameter in whole.parameters if parameter.choices and parameter not in space.parameters
        ]
    if left_out:
        warnings.append(f"nothing is timed on this device, so the search does not tune {', '.join(left_out)}")
    return summary.model_copy(update={"warnings": tuple(warnings), "space": space})


def _with_profiles(supervisor: Supervisor, summary: Summary) -> Summary:
    warnings = list(summary.warnings)
    seconds = min(_SHARE_FOR_COUNTING * summary.time_limit, 3 * summary.search.timeout) + _BUILD_SECONDS

    def ask_or_warn(command: Command[Answer], consequence: str) -> Answer | None:
        try:
            supervisor.ensure_session()
            return supervisor.connection.ask(command, seconds)
        except (ChildLost, OutOfTime, RunError) as error:
            warnings.append(f"{consequence}: {str(error) or 'that took too long'}")
            return None

    ask_or_warn(CountOperations(seconds=seconds), f"{_NO_ROOFLINE}, since operations were not counted")
    profile = ask_or_warn(ProfileDivergence(seconds=seconds), "there is no divergence profile")
    divergence = profile.controls if profile else ()

    space = summary.space.with_thresholds({control.name: control.thresholds for control in divergence})
    asked_cuts = summary.space.offered(CUT)
    if asked_cuts and not space.offered(CUT):
        places = ", ".join(cut.place for cut in asked_cuts)
        warnings.append(f"no loop is cut: the divergence profile shows no stragglers at {places}")
    return summary.model_copy(update={"warnings": tuple(warnings), "divergence": divergence, "space": space})


def ranges(supervisor: Supervisor, deadline: float, *, on_part: bool) -> Ranges:
    try:
        supervisor.ensure_session(deadline)
        return supervisor.connection.ask(ProfileRanges(on_part=on_part), deadline - supervisor.clock())
    except ChildLost as lost:
        if supervisor.retries.should_retry(lost, ProfileRanges):
            return ranges(supervisor, deadline, on_part=on_part)
        return Ranges(problem=str(lost))
    except OutOfTime:
        return Ranges(problem="finding the ranges took too much of the search's time", ran_out=True)


def fit(supervisor: Supervisor, deadline: float) -> Fit:
    """The other seeds are left out, so that winners are checked on inputs which they were not fitted to."""
    named = {number: case.fingerprint for number, case in enumerate(supervisor.summary.cases) if case.named}
    ranges: dict[str, Range] = {}
    for case in (None, *named):
        found = _fit_on(supervisor, case, deadline)
        if found.problem:
            return found
        for site, range_ in found.of_sites.items():
            ranges[site] = ranges[site].joined_with(range_) if site in ranges else range_
    return Fit(of_sites=ranges, cases=tuple(named.values()))


def _fit_on(supervisor: Supervisor, case: int | None, deadline: float) -> Fit:
    try:
        supervisor.ensure_session(deadline)
        command = FitRanges(case=case, reference_crash=supervisor.retries.reference_crashes.get(case))
        return supervisor.connection.ask(command, deadline - supervisor.clock())
    except ChildLost as lost:
        if supervisor.retries.should_retry(lost, FitRanges) or supervisor.take_fallback(lost, case):
            return _fit_on(supervisor, case, deadline)
        return Fit(problem=str(lost))
    except OutOfTime:
        return Fit(problem="finding the ranges took too much of the search's time")


def _study(supervisor: Supervisor) -> OriginalStudy:
    try:
        supervisor.ensure_session()
        return supervisor.connection.ask(StudyOriginal())
    except ChildLost as lost:
        if not supervisor.retries.should_retry(lost, StudyOriginal):
            raise RunError(str(lost), supervisor.file) from None
        return _study(supervisor)
