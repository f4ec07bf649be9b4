"""A `Program`, and the parts of it that decide what a variant changes.

These are results of the floating-point analysis in `floats`. The syntax tree that it reads is that of `tree`.
"""

from .declarations import Declaration, Group, Role, Specifier, Struct, Type, Typedef
from .nodes import (
    Assignment,
    Binding,
    Cast,
    Component,
    Constant,
    Conversion,
    Copy,
    Expression,
    HalfAccess,
    MemoryCall,
    Node,
    Operation,
    Statement,
    TemplateCall,
    Use,
    Wrapper,
    every_node,
    operands_in,
)
from .parsed import CHANGED_BY_EXPANSION, Branch, ByteOffset, FunctionSummary, Loop, MathCall, Opening, Program, Sum

__all__ = [
    "CHANGED_BY_EXPANSION",
    "Assignment",
    "Binding",
    "Branch",
    "ByteOffset",
    "Cast",
    "Component",
    "Constant",
    "Conversion",
    "Copy",
    "Declaration",
    "Expression",
    "FunctionSummary",
    "Group",
    "HalfAccess",
    "Loop",
    "MathCall",
    "MemoryCall",
    "Node",
    "Opening",
    "Operation",
    "Program",
    "Role",
    "Specifier",
    "Statement",
    "Struct",
    "Sum",
    "TemplateCall",
    "Type",
    "Typedef",
    "Use",
    "Wrapper",
    "every_node",
    "operands_in",
]
