"""The summary of a problem: what is known of a campaign before any variant is measured."""

from pydantic import Field

from halfweave.campaign.model import SearchSettings
from halfweave.campaign.quality import Quality
from halfweave.core.devices import Device
from halfweave.core.frozen import Frozen
from halfweave.languages.registry import language_of
from halfweave.measure.disagreement import Disagreement
from halfweave.measure.divergence import Divergence
from halfweave.measure.passes import OriginalPass
from halfweave.source.flows.dataflow import Dataflow

from .space import Space

_LEAST_PASSES = 60  # of the original, that a search may take by default


class Case(Frozen):
    """Inputs that the search never sees, to check its winners on."""

    name: str
    fingerprint: str = ""
    named: bool = False  # under [[validate]], and not just another seed


class Summary(Frozen):
    """A child process parses the sources and sends this back. Results and archives store it."""

    name: str
    space: Space
    sources: tuple[str, ...]
    kernel_files: tuple[str, ...]  # the sources and their headers
    data_files: tuple[str, ...] = ()
    buffer_bytes: int = 0  # as declared, on the largest set of inputs
    aspect: str | None = None  # its file; a stock aspect has none
    quality: Quality = Field(default_factory=Quality)
    search: SearchSettings = Field(default_factory=SearchSettings)
    cases: tuple[Case, ...] = ()
    functions: tuple[str, ...] = ()  # the names of the steps that are Python functions
    warnings: tuple[str, ...] = ()
    # Only a device's runner works these out.
    fingerprint: str = ""  # equal for campaigns whose measurements hold for each other
    emulated: bool = False  # the device is, so nothing is timed
    dataflow: Dataflow = Field(default_factory=Dataflow)
    divergence: tuple[Divergence, ...] = ()
    disagreement: Disagreement | None = None
    not_widened: tuple[str, ...] = ()  # the free sites that the reference in double leaves as declared, to fit
    huge_elements: dict[str, int] = {}  # how many of each output's values are scored apart
    original_pass: OriginalPass | None = None
    program: str | None = None  # the name of the one that the winners were tried inside

    @property
    def language(self) -> str:
        """The name of the one that all its sources are in."""
        return language_of(self.sources[0]).name

    @property
    def has_long_pass(self) -> bool:
        return self.original_pass is not None and self.original_pass.is_long

    @property
    def time_limit(self) -> float:
        """The most seconds that the search may take."""
        if self.search.seconds or self.original_pass is None:
            return self.search.time_limit
        return max(self.search.time_limit, _LEAST_PASSES * self.original_pass.seconds)

    @property
    def against_original(self) -> bool:
        """Whether the original has taken the default reference's place."""
        return self.disagreement is not None and self.disagreement.replaced

    @property
    def is_reusable(self) -> bool:
        """Whether the fingerprint covers all that decides a figure. It cannot see into a Python function."""
        has_unnamed_metric = self.quality.is_custom and self.quality.metric_name is None
        return not (has_unnamed_metric or self.functions)

    @property
    def files(self) -> tuple[str, ...]:
        """All that the campaign file names."""
        aspect = [self.aspect] if self.aspect else []
        return (*self.kernel_files, *aspect, *self.data_files)


def progress(measured: int, count: int, elapsed: float, time_limit: float) -> float:
    """A share from 0 to 1, by whichever end is nearer: the space's or the time's."""
    return min(max(measured / count, elapsed / time_limit), 0.99)


class Setup(Frozen):
    """A campaign as one device sees it."""

    summary: Summary
    device: Device
