"""Make the summary of a problem, which is all that the parent process learns of its sources."""

from collections import Counter, defaultdict
from math import prod

from halfweave.campaign.load import place_in
from halfweave.core.garbage import collector_paused
from halfweave.measure.metrics import metric_of
from halfweave.source.flows.dataflow import Dataflow
from halfweave.source.flows.estimate import dataflow_of
from halfweave.source.program.declarations import Declaration, Role
from halfweave.transforms.fast_math.calls import calls_with_cheaper_forms
from halfweave.transforms.parameters import function_of

from .aspects import STOCK
from .fingerprint import Fingerprints
from .problem import Problem
from .summary import Case, Summary


@collector_paused()
def summarise(problem: Problem, device: object = None) -> Summary:
    """Given what tells a device apart, as JSON, it also has what a search needs: fingerprints and the dataflow."""
    campaign = problem.plan.campaign
    warnings = _warnings(problem)
    fingerprints = None if device is None else Fingerprints(problem.reader.folder, [device, problem.reader.options])
    on_all_inputs = [problem, *(case for _, case in problem.cases)]
    for case in on_all_inputs:
        for expected in case.plan.expected.values():
            expected.check()

    def fingerprint(case: Problem) -> str:
        if fingerprints is None:
            return ""
        return fingerprints.of(case.plan.campaign, case.document, [*case.sources.files, *case.plan.data_files])

    summary = Summary(
        name=campaign.name,
        space=problem.space,
        sources=tuple(program.name for program in problem.sources.programs),
        kernel_files=tuple(dict.fromkeys(file for case in on_all_inputs for file in case.sources.files)),
        data_files=tuple(dict.fromkeys(file for case in on_all_inputs for file in case.plan.data_files)),
        buffer_bytes=max(case.plan.buffer_bytes for case in on_all_inputs),
        aspect=None if campaign.aspect in STOCK else campaign.aspect,
        quality=campaign.quality,
        search=campaign.search,
        cases=tuple(
            Case(name=inputs.name, named=inputs.named, fingerprint=fingerprint(case)) for inputs, case in problem.cases
        ),
        functions=problem.plan.functions,
        warnings=tuple(warnings),
    )
    if device is None:
        return summary
    return summary.model_copy(update={"fingerprint": fingerprint(problem), "dataflow": _dataflow(problem)})


def _warnings(problem: Problem) -> list[str]:
    plan, quality = problem.plan, problem.plan.campaign.quality
    warnings = [*plan.warnings, *problem.aspect_warnings]
    for format_ in plan.campaign.search.formats:
        if reason := problem.reader.unusable_formats.get(format_):
            warnings.append(f"{place_in(plan.file, ['search', 'formats'])}: {format_} is not tried, because {reason}")
    with_local_arrays = {
        declaration.owner
        for declaration in problem.sources.declarations
        if declaration.array and declaration.space == "local"
    }
    for launch in plan.launches:
        if launch.local is None and launch.kernel in with_local_arrays:
            array = f"{problem.kernels.language.frontend.local_keyword} array"
            cause = f"'{launch.kernel}' has a {array}, and with no `local` the driver picks the work-group size"
            warnings.append(f"{launch.place}: {cause}")
    goal, place = quality.goal, place_in(plan.file, ["quality"])
    if goal.budget is None:
        warnings.append(f"{place}: with no `budget`, no variant is recommended")
    elif warning := metric_of(goal.metric).budget_warning(goal.budget):
        warnings.append(f"{place_in(plan.file, ['quality', 'budget'])}: {warning}")
    return warnings + [f"{place}: `{key}` has no effect on this metric" for key in quality.idle_settings]


def _dataflow(problem: Problem) -> Dataflow:
    plan = problem.plan
    values_in_buffers: Counter[str] = Counter()  # by site
    for buffer, input_ in plan.inputs.items():
        for leaf in input_.layout.leaves:
            if site := problem.site_at(plan.parameters[buffer][0], leaf.path):
                values_in_buffers[site] += plan.count(buffer) * prod(leaf.shape)
    site_of = {index: site.name for index, site in problem.sites.site_of.items()}
    calls = problem.kernels.analysis(calls_with_cheaper_forms)
    dataflow = dataflow_of(problem.sources, plan.kernels, site_of, dict(values_in_buffers), calls)
    kernels_of = _kernels_of(problem) if len(plan.kernels) > 1 else {}
    return dataflow.model_copy(update={"in_registers": _in_registers(problem), "kernels_of": kernels_of})


def _in_registers(problem: Problem) -> tuple[str, ...]:
    def is_single_value(declaration: Declaration) -> bool:
        return declaration.type.floating and declaration.space == "private" and declaration.role is not Role.FIELD

    declarations = problem.sources.declarations
    return tuple(
        site
        for site, indices in problem.sites.declarations.items()
        if all(is_single_value(declarations[index]) for index in indices)
    )


def _kernels_of(problem: Problem) -> dict[str, tuple[str, ...]]:
    callers: dict[str | None, set[str]] = defaultdict(set)  # the kernels that run each function
    for program in problem.sources.programs:
        for kernel in program.kernels.keys() & problem.plan.kernels:
            for function in program.reached_from([kernel]):
                callers[function.name].add(kernel)
    declarations = problem.sources.declarations
    owners = {
        site: {declarations[index].owner for index in indices} for site, indices in problem.sites.declarations.items()
    }
    for name in [*problem.space.parameters_by_name, *(sum_.name for sum_ in problem.space.sums)]:
        owners[name] = {function_of(name)}
    return {
        name: tuple(sorted({kernel for function in functions for kernel in callers[function]}))
        for name, functions in owners.items()
        if functions <= callers.keys()
    }
