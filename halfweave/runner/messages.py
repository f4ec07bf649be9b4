"""All that a runner's parent and child say to each other.

The parent sends one `Command` at a time. The child may send progress, notes and questions, and ends with the command's
answer or with a failure. A message is one line of JSON, with its class's name and its fields. A child runs users'
native code, so nothing that it says is unpickled, and all of it is validated.
"""

import json
from enum import StrEnum
from typing import ClassVar, Generic, Self, TypeVar

from pydantic import ConfigDict

from halfweave.core.devices import Device
from halfweave.core.errors import DiskFullError, HalfweaveError, InputError, MachineError, RunError
from halfweave.core.frozen import Frozen
from halfweave.core.layouts import Parameter
from halfweave.core.ranges import Fit
from halfweave.core.variants import Variant
from halfweave.measure.disagreement import Disagreement
from halfweave.measure.divergence import Divergence
from halfweave.measure.passes import OriginalPass
from halfweave.measure.pictures import Picture
from halfweave.measure.read_back import Difference, ReadBack
from halfweave.measure.timing import Interval
from halfweave.problem.host.export import Export
from halfweave.problem.summary import Summary
from halfweave.results.measurement import Evaluation, Measurement, Protection, Ranges
from halfweave.results.requests import CheckRequest, CompareRequest, MeasureRequest

from .target import Target

WORK_SECONDS = 300  # for anything that is not a kernel's run: parsing, building, making inputs

Answer = TypeVar("Answer", bound=Frozen)


class Message(Frozen):
    model_config = ConfigDict(allow_inf_nan=True)  # a deadline may be infinite


# Answers. `Device`, `Summary`, `Export`, `Ranges` and `Fit` are answers too.


class Done(Message):
    pass


class DeviceList(Message):
    devices: tuple[Device, ...]


class DraftText(Message):
    text: str


class WovenTexts(Message):
    files: dict[str, str]  # each character is a byte


class KernelSignatures(Message):
    kernels: dict[str, tuple[Parameter, ...]]


class OriginalStudy(Message):
    """What running the original and its reference shows, on the campaign's own inputs."""

    warnings: tuple[str, ...]
    disagreement: Disagreement | None
    huge_elements: dict[str, int]
    not_widened: tuple[str, ...]
    original_pass: OriginalPass | None = None


class DivergenceProfile(Message):
    controls: tuple[Divergence, ...] = ()  # the loops and branches


class Replayed(Message):
    different_reads: int
    first: Difference | None
    worst: Difference | None
    seconds: float
    longest_wait: float  # seconds, until a further launch was seen to end


# Commands, each with the class of its answer.


class Command(Message, Generic[Answer]):
    needs_disk: ClassVar[bool] = True  # so its outcome means nothing if the disk is full

    @classmethod
    def answer_class(cls) -> type[Answer]:
        [base] = cls.__bases__
        assert issubclass(base, Command)
        answer: type[Answer] = base.__pydantic_generic_metadata__["args"][0]
        return answer


class ListDevices(Command[DeviceList]):
    needs_disk = False
    language: str | None = None  # that they have to run


class UseDevice(Command[Device]):
    device: Device  # as it was listed. Its spellings, if it has any, are used in place of the fastest.
    cache: str  # the folder for its probe and profile
    powercap: str


class RunTrialKernel(Command[Done]):
    pass


class ProfileDevice(Command[Device]):
    complete: bool
    fresh: bool


class Parse(Command[Summary]):
    needs_disk = False
    target: Target


class CheckAspect(Command[Done]):
    needs_disk = False
    text: str
    file: str


class DraftCampaign(Command[DraftText]):
    needs_disk = False
    name: str
    source: str
    options: tuple[str, ...]


class Weave(Command[WovenTexts]):
    needs_disk = False
    variant: Variant
    standalone: bool


class MakeExport(Command[Export]):
    needs_disk = False
    variant: Variant


class ListSignatures(Command[KernelSignatures]):
    needs_disk = False


class SaveInputs(Command[Done]):
    case: int | None
    path: str


class Replay(Command[Replayed]):
    reads: tuple[ReadBack, ...]
    file: str  # with their data
    timeout: float
    scratch: str


class StartSession(Command[Done]):
    """Put the parsed campaign on the device. All commands below need that."""

    scratch: str  # what is in this folder outlasts a crash
    bandwidth: float | None  # the device's, for estimates of energy
    reference_crash: str | None  # how the default reference has ended an earlier child


class StudyOriginal(Command[OriginalStudy]):
    pass


class CountOperations(Command[Done]):
    seconds: float


class ProfileDivergence(Command[DivergenceProfile]):
    seconds: float


class ProfileRanges(Command[Ranges]):
    on_part: bool


class FitRanges(Command[Fit]):
    """Find the ranges to fit formats to, on one set of inputs."""

    case: int | None
    reference_crash: str | None


class MeasureVariants(Command[Done]):
    request: MeasureRequest
    seconds: float
    save: str | None  # a file for the outputs


class CheckVariants(Command[Done]):
    request: CheckRequest
    reference_crash: str | None


class CheckBounds(Command[Done]):
    """Look for stray accesses in variants that have crashed."""

    request: CheckRequest


class CompareVariants(Command[Done]):
    request: CompareRequest
    seconds: float


# Progress, which sets the parent's deadline, and tells it what to blame if the child is lost.


class Role(StrEnum):
    """Programs that are not a variant's own. If one of them ends a child, the parent has another way to try."""

    WIDE_REFERENCE = "the reference in double"
    BOUNDS_CHECK = "the kernels with their bounds checked"


class Progress(Message):
    doing: str  # the subject of a sentence for users, as in "… crashed"
    seconds_left: float = WORK_SECONDS  # until the next message
    limit: float = WORK_SECONDS  # as users know it
    variant: str | None = None  # the id of the one at fault
    role: Role | None = None
    is_build: bool = False


class WaitingForDevice(Message):
    """Another process has the device. No deadline runs until the next progress."""


# Notes on variants. Each is sent as soon as it is known, since the next step may end the child.


class VariantNote(Message):
    key: str


class WovenNote(VariantNote):
    emulated: bool
    export: Export


class ProtectionNote(VariantNote):
    protection: Protection


class PicturesNote(VariantNote):
    pictures: dict[str, Picture]


class EvaluationNote(VariantNote):
    """The result of a variant that is not timed."""

    evaluation: Evaluation


class MeasurementNote(VariantNote):
    measurement: Measurement


class SpeedupNote(VariantNote):
    speedup: Interval | None  # over the rival


# The custom metric, which is a function in the parent.


class MetricQuestion(Message):
    got_file: str
    reference_file: str


class MetricAnswer(Message):
    figure: float | None


# A step that is a function in the parent.


class StepQuestion(Message):
    function: str
    files: dict[str, str]  # of the buffers that it takes
    numbers: dict[str, int | float]
    known: tuple[str, ...]  # all names with a value, for a message
    folder: str  # for the answer's files


class StepAnswer(Message):
    files: dict[str, str] = {}  # of the arrays and the numbers that it returns
    failure: str | None = None


# Failures.

_ERROR_CLASSES = {kind.__name__: kind for kind in (InputError, MachineError, RunError, DiskFullError)}


class Failed(Message):
    """The command has raised an error that is meant for users."""

    kind: str
    cause: str
    place: str | None

    @classmethod
    def of(cls, error: HalfweaveError) -> Self:
        return cls(kind=type(error).__name__, cause=error.cause, place=error.place)

    def error(self) -> HalfweaveError:
        return _ERROR_CLASSES[self.kind](self.cause, self.place)


class Corrupted(Message):
    """A kernel may have written anywhere, so this child has to be replaced."""

    cause: str


def _classes_below(base: type[Frozen]) -> dict[str, type[Frozen]]:
    classes = {}
    for subclass in base.__subclasses__():
        classes[subclass.__name__] = subclass
        classes |= _classes_below(subclass)
    return classes


_CLASSES = _classes_below(Message) | {answer.__name__: answer for answer in (Device, Summary, Export, Ranges, Fit)}


def encode(message: Frozen) -> str:
    if isinstance(message, Summary):
        # It matters which keys a campaign file leaves out.
        fields = message.model_dump(mode="json", exclude_unset=True)
    else:
        # Every measured variant has an export, most of whose fields are defaults.
        fields = message.model_dump(exclude_defaults=isinstance(message, WovenNote))
    return json.dumps([type(message).__name__, fields]) + "\n"


def decode(line: str | bytes | bytearray) -> Frozen:
    """A line that is no message raises a `ValueError`, `TypeError` or `LookupError`."""
    name, fields = json.loads(line)
    return _CLASSES[name].model_validate(fields)
