"""The campaign file, as one model for TOML and JSON. docs/campaigns.md describes it."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, StrictBool, Tag, model_validator

from halfweave.core.formats import DOUBLE, FLOAT, HALF

from .fields import Exact, FormatName, Integer, Number, OneOrMore, Table
from .file_keys import FileKeys
from .quality import Quality
from .strategies import DEFAULT_STRATEGY, STRATEGIES

MAX_STEPS = 200_000  # in one pass, with loops unrolled
ORIGINS = ("init", "values", "file")  # the keys that give a buffer its data

# Expressions that may use loop variables stay as written until the steps are bound to kernels.
Written = Any
Sizes = Annotated[list[Written], OneOrMore, Field(min_length=1, max_length=3)]

if TYPE_CHECKING:
    StrategyName = str
else:
    StrategyName = Literal[*STRATEGIES]


class Buffer(FileKeys):
    shape: (
        Annotated[tuple[Annotated[Integer, Field(ge=1)], ...], OneOrMore, Field(min_length=1, max_length=8)] | None
    ) = None
    init: Written = None
    values: list[Written] | None = None
    file: str | None = None
    image: str | None = None
    output: bool = False
    whole_elements: StrictBool = False
    null: StrictBool = False
    symbol: Annotated[str, Field(min_length=1, max_length=200)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_element_if_null(cls, keys: Any) -> Any:
        """Everything but the launch treats it as a buffer that nothing uses."""
        return {"shape": [1], **keys} if isinstance(keys, dict) and keys.get("null") is True else keys

    @property
    def origins(self) -> list[str]:
        return [key for key in ORIGINS if getattr(self, key) is not None]

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        origins = self.origins
        if len(origins) > 1:
            raise ValueError(f"give either `{origins[0]}` or `{origins[1]}`, not both")
        if self.null and (origins or self.output or self.image):
            raise ValueError("a null pointer has no data, and is no output")
        if self.symbol and (self.null or self.image):
            raise ValueError("a `symbol` is neither a null pointer nor an image")
        if self.shape is None and self.values is None and self.file is None:
            raise ValueError("`shape` is missing")
        if self.file is None and (idle := sorted(self.given)):
            advice = "; the element type comes from the kernel's parameter" if idle[0] == "dtype" else ""
            raise ValueError(f"`{idle[0]}` goes with `file`{advice}")
        return self


class Launch(Table):
    kernel: str
    args: list[Written] = []
    # OpenCL's sizes
    global_: Sizes | None = Field(default=None, alias="global")
    local: Sizes | None = None
    offset: Sizes | None = None
    # CUDA's
    grid: Sizes | None = None
    block: Sizes | None = None
    shared: Written = None


class For(Table):
    variable: str = Field(alias="for")
    range: Sizes
    steps: list["Step"]


class While(Table):
    condition: Written = Field(alias="while")
    limit: Annotated[Integer, Field(ge=0, le=MAX_STEPS)]
    steps: list["Step"]


class Swap(Table):
    swap: Annotated[list[str], Field(min_length=2, max_length=2)]


class Copy(Table):
    source: str = Field(alias="copy")
    to: str
    first: Written = None
    at: Written = None
    count: Written = None


class Fill(Table):
    fill: str
    value: Written = 0
    at: Written = None
    count: Written = None


class Write(Table):
    """Data that goes into a buffer, or into a part of it, in the middle of a pass."""

    write: str
    file: str | None = None
    file_keys: FileKeys = FileKeys()
    values: list[Written] | None = None
    first: Written = None
    at: Written = None
    count: Written = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.file is None) == (self.values is None):
            raise ValueError("give either `file` or `values`")
        if self.file is None and self.file_keys.given:
            raise ValueError("`file_keys` goes with `file`")
        return self

    @property
    def data(self) -> Buffer:
        keys = {key: getattr(self.file_keys, key) for key in self.file_keys.given}
        return Buffer(file=self.file, values=self.values, **keys)


class Let(Table):
    let: dict[str, Written]


class Python(Table):
    """A function of the program that runs the campaign. The file has only its name."""

    python: Annotated[str, Field(min_length=1, max_length=200)]
    takes: Annotated[list[str], OneOrMore] = []
    writes: Annotated[list[str], OneOrMore] | None = None


STEP_KEYS = ("kernel", "for", "while", "swap", "copy", "fill", "write", "let", "python")


def _kind_of_step(step: Any) -> str | None:
    """The step's tag. Its angle brackets tell it from a key in the place of an error."""
    if not isinstance(step, dict):
        return None
    return next((f"<{key}>" for key in STEP_KEYS if key in step), None)


Step = Annotated[
    Annotated[Launch, Tag("<kernel>")]
    | Annotated[For, Tag("<for>")]
    | Annotated[While, Tag("<while>")]
    | Annotated[Swap, Tag("<swap>")]
    | Annotated[Copy, Tag("<copy>")]
    | Annotated[Fill, Tag("<fill>")]
    | Annotated[Write, Tag("<write>")]
    | Annotated[Let, Tag("<let>")]
    | Annotated[Python, Tag("<python>")],
    Discriminator(
        _kind_of_step,
        custom_error_type="step",
        custom_error_message="a step is a table with one of the keys " + ", ".join(STEP_KEYS),
    ),
]


DEFAULT_TIMEOUT, LONGEST_TIMEOUT = 10, 86_400  # seconds
SLOWEST_PASS = 8  # times the original's, which the default timeout always allows
Timeout = Annotated[Number, Field(gt=0, le=LONGEST_TIMEOUT)]
Seed = Annotated[Integer, Field(ge=0)]


class SearchSettings(Table):
    formats: Annotated[tuple[FormatName, ...], OneOrMore, Field(min_length=1)] = (DOUBLE, FLOAT, HALF)
    strategy: StrategyName = DEFAULT_STRATEGY
    interface: Literal["free", "keep"] = "free"
    seconds: Annotated[Number, Field(gt=0)] | None = None
    timeout: Timeout = DEFAULT_TIMEOUT
    seed: Seed = 0
    parameters: dict[str, Annotated[tuple[Exact, ...], OneOrMore, Field(min_length=1, max_length=1000)]] = {}
    restrictions: Annotated[tuple[str, ...], OneOrMore, Field(max_length=100)] = ()
    other_seeds: Annotated[Integer, Field(ge=0, le=100)] = 2
    reuse: StrictBool = True
    vectorize: StrictBool = True
    cheap_math: StrictBool = True
    whole_passes: StrictBool = False
    warm_caches: StrictBool = False

    @property
    def time_limit(self) -> float:
        """The most seconds that the search may take, unless its passes turn out to be long."""
        return self.seconds or (math.inf if self.strategy == "exhaustive" else 60)


class Validate(Table):
    """Changes to the campaign. They are checked once they are applied to it."""

    name: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    constants: dict[str, Any] = {}
    buffers: dict[str, dict[str, Any]] = {}
    reference: str | None = None
    seed: Seed | None = None
    timeout: Timeout | None = None


class Source(Table):
    """A source file, with the options that only it is built with."""

    file: str
    options: Annotated[list[str], OneOrMore] = []


def _kind_of_source(source: Any) -> str:
    return "<table>" if isinstance(source, dict | Source) else "<name>"


NameOrSource = Annotated[
    Annotated[str, Tag("<name>")] | Annotated[Source, Tag("<table>")], Discriminator(_kind_of_source)
]


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if not limits[0] < limits[1]:
        raise ValueError("a range is [low, high], and low has to be less than high")
    return limits


def _two_numbers(limits: Any) -> Any:
    if not isinstance(limits, list | tuple) or len(limits) < 2:
        raise ValueError("a range is two numbers, [low, high]")
    if len(limits) > 2:
        raise ValueError(f"a range is two numbers, [low, high], not {len(limits)}; write 0.5 and not 0,5")
    return limits


Limits = Annotated[tuple[Number, Number], BeforeValidator(_two_numbers), AfterValidator(_ascending)]


class Campaign(Table):
    name: Annotated[str, Field(min_length=1, max_length=200)]
    source: Annotated[list[NameOrSource], OneOrMore, Field(min_length=1, max_length=100)]
    options: Annotated[list[str], OneOrMore] = []
    aspect: str | None = None
    constants: dict[str, Any] = {}
    tables: dict[str, Any] = {}
    buffers: dict[str, Buffer]
    steps: Annotated[list[Step], Field(min_length=1)]
    quality: Quality = Field(default_factory=Quality)
    search: SearchSettings = Field(default_factory=SearchSettings)
    ranges: dict[str, Limits] = {}
    cases: list[Validate] = Field(default=[], alias="validate", max_length=100)

    @property
    def sources(self) -> list[Source]:
        """Each file once."""
        listed = (Source(file=source) if isinstance(source, str) else source for source in self.source)
        return list({source.file: source for source in listed}.values())
