"""The text of an expression while it is rewritten, with what is known of its value."""

from dataclasses import dataclass

from halfweave.languages.fitted_types import FittedSite
from halfweave.source.program import Binding, Constant, Node
from halfweave.source.text import Rope, splice

from .wraps import Edits


@dataclass(frozen=True)
class Value:
    rope: Rope
    format: str | None  # None for what is not floating point
    lanes: int = 1
    binding: Binding = Binding.TIGHT
    reached: bool = False  # by a retyped site, so the variant's rules apply to it and not C's
    unrounded: str | None = None  # the wider type that the text of a half result still has
    constant: Constant | None = None
    is_volatile: bool = False  # in C++, where such a half cannot be read as it is
    is_member: bool = False  # it is a struct's field, or one lane of a vector
    fitted: FittedSite | None = None  # whose scale and offset it is stored with

    @classmethod
    def as_written(cls, node: Node, parts: Edits) -> "Value":
        """Return a node's own text and type, with some of its parts replaced."""
        format_ = node.type.base if node.type.floating else None
        return cls(splice(node.span, parts), format_, node.type.lanes, node.binding, is_volatile=node.is_volatile)

    @property
    def new_text(self) -> str:
        """The text of a value that has nothing of the author's in it."""
        return "".join(piece for piece in self.rope if isinstance(piece, str))

    def bound(self, binding: Binding) -> Rope:
        """Return its text, in parentheses unless it holds together at least so tightly."""
        return self.rope if self.binding >= binding else ["(", *self.rope, ")"]

    def passed_to(self, function: str, result_format: str | None) -> "Value":
        rope = [f"{function}(", *self.bound(Binding.LOOSE), ")"]
        return Value(rope, result_format, self.lanes, reached=self.reached)
