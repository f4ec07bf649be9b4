"""The syntax tree of a source: its types, declarations, statements and expressions.

It is the same for every language, and every analysis reads it. A `SyntaxTree` is a whole text, a `Declared` is
anything that the text declares, a `Term` is a statement or an expression, and a `CType` is a type.
"""

from .nodes import (
    IMPLICIT_CODE,
    JUMPS,
    LOOPS,
    SWITCHES,
    Call,
    Contents,
    Declared,
    Declined,
    Designation,
    Form,
    Function,
    Member,
    Term,
    TypeName,
    Variable,
)
from .syntax_tree import Diagnostic, SyntaxTree
from .types import ARRAY, BOOL, NO_TYPE, OTHER, POINTER, SCALARS, CType, Field, Record

__all__ = [
    "ARRAY",
    "BOOL",
    "IMPLICIT_CODE",
    "JUMPS",
    "LOOPS",
    "NO_TYPE",
    "OTHER",
    "POINTER",
    "SCALARS",
    "SWITCHES",
    "CType",
    "Call",
    "Contents",
    "Declared",
    "Declined",
    "Designation",
    "Diagnostic",
    "Field",
    "Form",
    "Function",
    "Member",
    "Record",
    "SyntaxTree",
    "Term",
    "TypeName",
    "Variable",
]
