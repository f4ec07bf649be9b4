"""Run a program once, write its campaign, and prove that campaign by replaying it."""

import math
from pathlib import Path
from typing import NamedTuple

from halfweave.campaign.load import MAX_CAMPAIGN_BYTES
from halfweave.campaign.model import DEFAULT_TIMEOUT, LONGEST_TIMEOUT, SLOWEST_PASS
from halfweave.core.devices import Device
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FORMATS
from halfweave.problem.summary import Summary
from halfweave.report import wording
from halfweave.runner.handle import Runner
from halfweave.runner.messages import Replayed
from halfweave.runner.target import Target

from .calls import Calls
from .campaign_file import campaign_text, timeout_text
from .command import Command, Ending
from .data_files import DataFiles
from .kernels import Kernels
from .memory import Timeline
from .outputs import Pass, with_outputs
from .server import Preloaded, Record, Selection
from .trace import CAPTURE_LESS, Trace

CAMPAIGN_FILE = "campaign.toml"
_ROUNDING = 1e-5  # an NRMSE that the order of atomic sums, or another compiler, can give
_LONG_WAIT = DEFAULT_TIMEOUT / 4  # for a launch, which under load or on another device may then seem stuck


class Recording(NamedTuple):
    command: Command
    run: Preloaded
    ending: Ending
    selection: Selection


class Captured(NamedTuple):
    summary: Summary
    device: Device
    account: str  # of what was captured, and how its replay went
    difference: str | None  # how the replay differs by more than rounding
    warnings: list[str]


def record(command: Command, traces: Path, selection: Selection, output: int | None = None) -> Recording:
    """`output` is a descriptor that takes the place of the program's standard output."""
    run = Preloaded(traces, Record.ALL, selection=selection)
    with run.serving() as variables:
        ending = command.run(variables, output)
    return Recording(command, run, ending, selection)


def write_campaign(recording: Recording, runner: Runner, folder: Path, budget: float, wish: str | None) -> Captured:
    """The folder is empty. With no `wish`, the campaign is replayed on the device that the program has used."""
    command, run, ending, _ = recording
    if run.stopped_by:
        raise run.stopped_by
    trace = Trace.of(run, command.name)
    if trace is None:
        raise InputError(_why_nothing(recording), command.name)
    own_device = programs_device(runner, run)
    device = runner.choose_device(wish or own_device)

    kernels = Kernels(runner, folder)
    files = DataFiles(folder, kernels.file_names)
    timeline = Timeline(files)
    calls = Calls(trace, kernels, timeline, command.name)
    calls.follow()
    whole = with_outputs(timeline, trace, calls.kernel_at)
    if not any(buffer.is_output for buffer in timeline.buffers):
        raise InputError(
            "it reads nothing back that its kernels have written, so no error can be measured", command.name
        )
    text = campaign_text(command.name, kernels.files, timeline, whole.steps, files, budget).encode(errors="replace")
    if len(text) > MAX_CAMPAIGN_BYTES:
        cause = f"its steps do not repeat enough to fit in a campaign file of {wording.size(MAX_CAMPAIGN_BYTES)}"
        raise InputError(f"{cause}; {CAPTURE_LESS}", command.name)
    (folder / CAMPAIGN_FILE).write_bytes(text)
    files.save_writes()

    summary = runner.parse(Target.at(folder / CAMPAIGN_FILE))
    replayed = runner.replay(whole.reads, trace.data_file, _timeout_for(ending.seconds))
    if replayed.longest_wait > _LONG_WAIT:
        (folder / CAMPAIGN_FILE).write_bytes(text + timeout_text(_timeout_for(replayed.seconds)).encode())
        summary = runner.parse(Target.at(folder / CAMPAIGN_FILE))
    warnings = [*_about_outputs(timeline), *_about_options(kernels), *_about_selection(recording)]
    if wish is None and own_device is None and run.device:
        warnings.append(
            f"the program has used {run.device.name}, which Halfweave does not find, so it uses {device.name}"
        )
    account = (
        f"Captured {_launches(calls.launches)} of {wording.counted(len(set(calls.kernel_at.values())), 'kernel')},"
        f" on {wording.counted(len(timeline.buffers), 'buffer')}."
    )
    how = _how_it_differs(replayed, whole, calls)
    if how is None:
        proven = "The replay gives what the program read back, bit for bit."
        unproven = "The program has no call that reads results, so the replay cannot be compared with it."
        return Captured(summary, device, f"{account} {proven if whole.reads else unproven}", None, warnings)
    assert replayed.worst is not None
    if replayed.worst.nrmse is not None and replayed.worst.nrmse <= _ROUNDING:
        warnings.append(f"{how} A difference so small can come from the order of atomic additions")
        return Captured(summary, device, account, None, warnings)
    causes = "a race, a read of memory that was never set, or a host that uses mapped memory while kernels run"
    return Captured(summary, device, account, f"{how} Usual causes are {causes}", warnings)


def programs_device(runner: Runner, run: Preloaded) -> Device | None:
    used = run.device
    if used is None:
        return None
    return next((device for device in runner.listed_devices() if used.is_named(device.platform, device.name)), None)


def _timeout_for(seconds: float) -> int:
    return min(math.ceil(SLOWEST_PASS * seconds), LONGEST_TIMEOUT)


def _launches(count: int) -> str:
    return "1 launch" if count == 1 else f"{count:,} launches"


def _why_nothing(recording: Recording) -> str:
    made, selection = [kernel.name for kernel in recording.run.kernels], recording.selection
    if not made:
        return "it made no OpenCL kernel. If it is linked statically, or clears its environment, that cannot be seen"
    if unknown := [name for name in selection.kernels if name not in made]:
        return f"it has no kernel '{unknown[0]}'; {suggest(unknown[0], made)}"
    return "it launched no kernel" if selection == Selection() else "it made none of the launches that were asked for"


def _about_selection(recording: Recording) -> list[str]:
    made = [kernel.name for kernel in recording.run.kernels]
    unknown = [name for name in recording.selection.kernels if name not in made]
    return [f"the program has no kernel '{name}'; {suggest(name, made)}" for name in unknown]


def _about_outputs(timeline: Timeline) -> list[str]:
    of_floats = [buffer for buffer in timeline.buffers if any(leaf.base in FORMATS for leaf in buffer.layout.leaves)]
    computed = [buffer.name for buffer in of_floats if buffer.had_results]
    if not computed or any(buffer.is_output for buffer in of_floats):
        return []
    return [
        f"the program reads back only integers, so the error does not cover the values in {wording.listed(computed, 4)}"
    ]


def _about_options(kernels: Kernels) -> list[str]:
    return [f"{file.name} is measured without {' '.join(file.left_out)}" for file in kernels.files if file.left_out]


def _how_it_differs(replayed: Replayed, whole: Pass, calls: Calls) -> str | None:
    first, worst = replayed.first, replayed.worst
    if first is None or worst is None:
        return None
    launch = whole.launch_before[first.read]
    element = f"{whole.reads[first.read].buffer}[{first.element}]" + (f".{first.field}" if first.field else "")
    extent = "in NaNs or infinities" if worst.nrmse is None else f"by an NRMSE of up to {wording.figure(worst.nrmse)}"
    reads = f"{replayed.different_reads:,} of {wording.counted(len(whole.reads), 'read')}"
    return (
        f"The replay differs from the program in {reads}, {extent}."
        f" The first is after launch {launch:,}, of '{calls.kernel_at[launch]}':"
        f" {element} is {first.got}, where the program read {first.wanted}."
    )
