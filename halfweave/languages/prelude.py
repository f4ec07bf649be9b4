"""The writing half of a language: how new text is spelled, and the definitions that this text needs above it.

Transformations write the C that all languages share themselves, and ask a `Prelude` for the rest. Longer code is
written as portable C (see `core.formats.portable_c`), in which a kernel may also use these words:

    @global, @local                              the address space that a pointer points into
    @local_variable                              what declares a variable that a work-group shares
    @global_id, @local_id, @group_id             functions from a dimension to a position
    @global_size, @local_size, @group_count      functions from a dimension to a size
    @sync_group                                  a statement that waits for the work-group and its local memory
    @fetch_add, @fetch_min, @fetch_increment     atomic functions on 32 bits, which return the old value
    @bits_of_double, @double_from_bits           functions from a double to the @u64 with the same bits, and back
    @leading_zeros                               a function that counts them in a @u64
    @noinline                                    an attribute of a function
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from itertools import count

from halfweave.core.formats import DOUBLE, FITTED_FORMATS, FORMATS, HALF, STORAGE_FORMATS, unsigned_like
from halfweave.core.formats.encoded import EncodedFormat
from halfweave.core.formats.portable_c import fill

from .capabilities import Capabilities
from .fitted_types import FittedSite, FittedTypes
from .lanes import LanesText

_DOUBLE_TO_HALF = """\
/* By way of float a value would be rounded twice, so the first step rounds to odd. */
@function @half $double_to_half(double $x)
{
    @u64 $u = @bits_of_double($x), $low = 0x1fffffff;
    return $to_half((float)@double_from_bits(($u | (($u & $low) + $low)) & ~$low));
}"""


class Prelude(ABC):
    """The definitions at the top of one woven file. Asking for a name is what adds its definition.

    Types are given by the engine's names for them, which are those of `core.formats`. In a definition, `$` stands for
    `prefix`.
    """

    divides_halves = True  # and rounds the quotient as it should
    has_vector_operators = True

    def __init__(self, capabilities: Capabilities, source: str, *, half_type: bool) -> None:
        self.capabilities = capabilities
        self.half_type = half_type  # halves have the language's own type, and are not bits in an integer
        self.prefix = _unused_prefix(source)  # of every name that weaving adds
        self._definitions: dict[str, None] = {}
        self._defined_formats: set[str] = set()
        self._helpers: dict[str, str] = {}  # names, by the rest of their definitions
        # By the name of each function that converts a fitted format: what gives its form for a number of lanes.
        self.fitted_conversions: dict[str, Callable[[int], str]] = {}

    @property
    def lacks_half_builtins(self) -> bool:
        """A driver that hides its half arithmetic has the type and its operators, and no function that takes it."""
        return self.half_type and self.capabilities.hidden_half

    @property
    def has_half_literals(self) -> bool:
        """Whether a cast of a literal to half is a constant."""
        return self.half_type

    # Definitions

    def text(self) -> str:
        if not self._definitions:
            return ""
        lines = ["/* Definitions for the changes below, by Halfweave. */", *self._definitions, "", ""]
        return "\n".join(lines).replace("$", self.prefix)

    def define(self, definition: str) -> None:
        self._definitions[definition] = None

    def spell(self, code: str, **values: object) -> str:
        """Turn portable C into this language. `values` fill placeholders of the caller's own."""
        return fill(code, lambda word: str(values[word]) if word in values else self._word(word))

    def helper(self, stem: str, result: str, parameters: str, body: str) -> str:
        """Define a function for what an expression cannot do in place, and return its name."""
        rest = f"({parameters}) {{ {body} }}"
        if result + rest not in self._helpers:
            name = f"{self.prefix}{stem}_{len(self._helpers) + 1}"
            self._helpers[result + rest] = name
            self.define(self.function(f"{result} {name}{rest}"))
        return self._helpers[result + rest]

    def function(self, signature: str) -> str:
        """Put what marks a function as one that kernels call before its signature."""
        return self.spell("@function ") + signature

    @abstractmethod
    def enable_double(self) -> None: ...

    @property
    @abstractmethod
    def extensions(self) -> set[str]:
        """The extensions that the prelude enables, and that the text below it must not disable."""

    @abstractmethod
    def _word(self, word: str) -> str:
        """Spell a placeholder of portable C."""

    @abstractmethod
    def conversion_word(self, word: str, lanes: int) -> str:
        """Spell `@function`, or a function on a number's bits, for the conversions of a fitted format."""

    # Formats

    def fixed_spelling(self, lanes: int) -> str | None:
        return self.capabilities.fixed_vector_spelling if lanes > 1 else self.capabilities.fixed_spelling

    def type(self, format_: str, lanes: int = 1, fitted: FittedSite | None = None) -> str:
        """Return the type that values of a format are stored in. A fitted format's type depends on its site."""
        if fitted:
            return self.fitted_types.type(fitted, lanes)
        assert format_ not in FITTED_FORMATS
        return self._plain_type(format_, lanes)

    def _plain_type(self, format_: str, lanes: int) -> str:
        if not FORMATS[format_].is_storage_only:
            return self.builtin_type(format_, lanes)
        self._define_format(format_)
        if format_ == HALF and self.half_type:
            return self.builtin_type(HALF, lanes)
        if lanes == 1:
            return self.prefix + format_
        self.define(f"typedef {self.builtin_type(unsigned_like(format_), lanes)} ${format_}{lanes};")
        return f"{self.prefix}{format_}{lanes}"

    def conversion(self, source: str, target: str, lanes: int) -> str:
        """Return the function between a storage format and float, or from double to a storage format."""
        if source in STORAGE_FORMATS:
            name = f"from_{source}"
        elif source == DOUBLE:
            name = f"double_to_{target}"
        else:
            name = f"to_{target}"
        source_type, target_type = self.type(source, lanes), self.type(target, lanes)
        if source == DOUBLE:
            self._define_from_double(target)
        if lanes == 1:
            return self.prefix + name
        result = self.vector(target_type, (f"${name}({self.lane('$v', lane)})" for lane in range(lanes)))
        self.define(self.function(f"{target_type} ${name}{lanes}({source_type} $v) {{ return {result}; }}"))
        return f"{self.prefix}{name}{lanes}"

    def vector_conversion(self, source: str, target: str, lanes: int) -> str:
        """Return the function that converts each lane from one of the language's own types to another."""
        if not (self.lacks_half_builtins and HALF in (source, target)):
            return self.vector_cast(target, lanes)
        result, scalar = self.builtin_type(target, lanes), self.builtin_type(target)
        converted = self.vector(result, (f"({scalar}){self.lane('$v', lane)}" for lane in range(lanes)))
        return self.helper("convert", result, f"{self.builtin_type(source, lanes)} $v", f"return {converted};")

    def _define_format(self, name: str) -> None:
        if name in self._defined_formats:
            return
        format_ = FORMATS[name]
        if isinstance(format_, EncodedFormat):
            self.define(self.spell(format_.c_definitions()))
        elif name == HALF:
            self.define(self._half_definitions())
        else:
            raise ValueError(f"{name} is not a type of the language, and has no code that converts it")
        self._defined_formats.add(name)

    def _define_from_double(self, name: str) -> None:
        self.enable_double()
        format_ = FORMATS[name]
        if isinstance(format_, EncodedFormat):
            self.define(self.spell(format_.c_from_double()))
        else:
            self.define(self.spell(_DOUBLE_TO_HALF, half=self.type(HALF)))

    @abstractmethod
    def _half_definitions(self) -> str:
        """Return the functions `$from_half` and `$to_half`, and without `half_type` the type `$half`."""

    # Expressions

    @abstractmethod
    def builtin_type(self, base: str, lanes: int = 1) -> str:
        """Return the language's own name for a scalar or a vector type."""

    @abstractmethod
    def number(self, value: float, base: str) -> str:
        """Return the shortest literal of exactly this value."""

    @abstractmethod
    def vector(self, type_: str, components: Iterable[str]) -> str:
        """Return a vector of a type that is spelled already. A single component fills all lanes."""

    @abstractmethod
    def lane(self, vector: str, number: int) -> str:
        """Return one component of a vector."""

    def vector_cast(self, base: str, lanes: int) -> str:
        """Return the function that converts each lane's value to this type, in a language with operators on vectors."""
        raise NotImplementedError

    @abstractmethod
    def bit_cast(self, base: str, lanes: int = 1) -> str:
        """Return the function that takes a value's bits for this type."""

    def vector_access(self, lanes: int, *, stores: bool) -> str:
        """Return the built-in that loads or stores a vector at an offset from a pointer to scalars, if there is one."""
        raise NotImplementedError

    @abstractmethod
    def cheaper_builtin(self, name: str, form: str) -> str:
        """Return a built-in's cheaper form, which is "native" or "half"."""

    def builtin_for_type(self, name: str, base: str) -> str:
        """Return the name of the built-in that does the same in this type, and is exact."""
        return name

    def unshadowed(self, builtin: str) -> str:
        """Return a way to call a built-in whose name the author uses for something else."""
        return builtin

    def from_bits(self, format_: str, bits: str) -> str:
        """Return a constant of a storage format."""
        return bits

    def volatile_read(self, format_: str, lanes: int) -> tuple[str, str]:
        """Return the text before and after a volatile place in a storage format that gives its value."""
        return "", ""

    @property
    @abstractmethod
    def lanes(self) -> LanesText:
        """How merged work-items are spelled."""

    @property
    @abstractmethod
    def fitted_types(self) -> FittedTypes:
        """How the types of fitted formats are spelled."""


def _unused_prefix(source: str) -> str:
    """A kernel that was woven before has the usual prefix already."""
    prefixes = (f"hw{number}_" if number else "hw_" for number in count())
    return next(prefix for prefix in prefixes if prefix not in source)
