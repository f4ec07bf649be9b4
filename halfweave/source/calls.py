"""Lower calls: of the kernel's own functions, and of each kind of built-in."""

from dataclasses import replace
from typing import TYPE_CHECKING

from halfweave.core.formats import FLOAT
from halfweave.languages.opencl import builtins

from .copies import UNNAMED, Components
from .libclang import Cursor, Kind, span_of
from .registry import qualifiers_of
from .tree import Cast, Constant, HalfAccess, MathCall, Node, Use

if TYPE_CHECKING:
    from .expressions import Expressions


def lower_call(expressions: "Expressions", cursor: Cursor, node: Node) -> Node:
    callee, arguments = cursor.referenced, list(cursor.get_arguments())
    result = expressions.registry.find(callee) if callee and callee.kind == Kind.FUNCTION_DECL else None
    if result is not None:
        name_end = span_of(next(cursor.get_children())).end
        registry = expressions.registry
        registry.program.calls.append(registry.opening(callee.spelling, name_end, empty=not arguments))
        return _own_function(expressions, callee, arguments, expressions.at_home(node, result))

    name = cursor.spelling
    expressions.effects += not builtins.repeatable(name)
    floating = [type_ for type_ in map(expressions.type_of, arguments) if type_.floating]
    if floating and builtins.is_generic(name, floating[0].lanes):
        return _generic(expressions, cursor, node, arguments, floating[0].base)
    if name in builtins.STORES and floating:
        offset, pointer = map(expressions.lower, arguments[1:])
        expressions.registry.neighbours.roams(pointer)
        value = expressions.stored(arguments[0], pointer.home, exact=True)
        return replace(node, uses=(value, Use(offset), Use(pointer)))

    operands = [expressions.lower(argument) for argument in arguments]
    node = replace(node, uses=tuple(map(Use, operands)))
    if name in builtins.LOADS or name in builtins.HALF_LOADS or name in builtins.HALF_STORES or name in builtins.COPIES:
        for operand in operands:
            expressions.registry.neighbours.roams(operand)
    if name in builtins.POSITIONS and expressions.function and isinstance(operands[0], Constant):
        dimensions, axis = expressions.registry.program.dimensions, min(int(operands[0].values[0]), 2)
        dimensions[expressions.function] = max(dimensions.get(expressions.function, 1), axis + 1)
    if (
        name in ("get_global_id", "get_global_size")
        and isinstance(operands[0], Constant)
        and operands[0].values == (0,)
    ):
        expressions.registry.program.positions.append((node.span, name))
    if name in builtins.LOADS:
        return expressions.at_home(node, operands[1].home)
    if name in builtins.HALF_LOADS or name in builtins.HALF_STORES:
        return _half_access(expressions, node, name, operands)
    if name in builtins.COPIES:
        expressions.flow(operands[1], operands[0].type, operands[0].home)
        return node
    if name.startswith("convert_") and node.type.floating and operands[0].type == node.type:
        return Cast(span=node.span, type=node.type, value=operands[0])
    if name.startswith("convert_"):
        return replace(node, components=expressions.copies.choice(node, operands))
    if name == "prefetch":
        return node
    return _fixed(expressions, node, name, arguments, operands)


def _own_function(expressions: "Expressions", callee: Cursor, arguments: list[Cursor], node: Node) -> Node:
    expressions.calls.add(callee.spelling)
    parameters = [expressions.registry.find(parameter) for parameter in callee.get_arguments()]
    parameters += [None] * (len(arguments) - len(parameters))
    overloaded = callee.mangled_name.startswith("_Z")
    uses = tuple(
        expressions.stored(argument, parameter, exact=overloaded)
        for argument, parameter in zip(arguments, parameters, strict=True)
    )
    if not expressions.purity.of(callee):
        expressions.effects += 1
        expressions.lent += [use.node for use in uses if use.node.type.depth]
    return replace(node, uses=uses)


def _generic(expressions: "Expressions", cursor: Cursor, node: Node, arguments: list[Cursor], format_: str) -> Node:
    operands, uses = [], []
    mask = output = None
    space = ""
    for argument in arguments:
        wanted, lowered = expressions.type_of(argument), expressions.lower(argument)
        expressions.effects += wanted.depth
        if wanted.floating:
            operands.append(lowered)
        elif wanted.has_format:
            output, space = lowered, qualifiers_of(argument.type.get_canonical().get_pointee())
        elif cursor.spelling in ("select", *builtins.SHUFFLES):
            mask = lowered
        else:
            uses.append(Use(lowered))
    name = span_of(next(cursor.get_children()))
    if cursor.spelling in builtins.WITH_CHEAPER_FORMS and expressions.function:
        expressions.registry.program.math_calls.append(MathCall(expressions.function, cursor.spelling, name))
    if cursor.spelling in builtins.INEXACT and expressions.function and not expressions.registry.is_pinning:
        expressions.registry.program.inexact_calls.append(MathCall(expressions.function, cursor.spelling, name))
    if cursor.spelling in builtins.SHUFFLES:
        node = replace(node, components=expressions.copies.shuffle(node, operands))
    elif builtins.only_copies(cursor.spelling):
        node = replace(node, components=expressions.copies.choice(node, operands))
    return expressions.operation(
        *(replace(node, uses=tuple(uses)), cursor.spelling, operands, format_),
        name=name,
        builtin=True,
        mask=mask,
        output=output,
        space=space,
    )


def _half_access(expressions: "Expressions", node: Node, name: str, operands: list[Node]) -> Node:
    *value, offset, pointer = operands
    return HalfAccess(
        span=node.span,
        type=node.type,
        offset=Use(offset),
        pointer=Use(pointer),
        value=value[0] if value else None,
        lanes=(builtins.HALF_STORES if value else builtins.HALF_LOADS)[name],
    )


def _fixed(expressions: "Expressions", node: Node, name: str, arguments: list[Cursor], operands: list[Node]) -> Node:
    """A built-in that gets each argument in the type that it got in the original."""
    uses = []
    for argument, operand in zip(arguments, operands, strict=True):
        wanted = expressions.type_of(argument)
        if builtins.reinterprets(name):
            expressions.registry.pin_memory(operand, f"{name} reinterprets its bits")
        elif operand.type.depth:
            reason = f"{name} updates it atomically" if builtins.is_atomic(name) else f"{name} needs its exact type"
            expressions.registry.pin_memory(operand, reason)
        # The stores that round to half take a double too.
        keeps_type = wanted.floating and not name.startswith(("vstore_half", "vstorea_half"))
        uses.append(Use(operand, format=wanted.base, exact=True) if keeps_type else Use(operand))
    return replace(node, uses=tuple(uses), components=_follow_bits(expressions, node, name, operands))


def _follow_bits(expressions: "Expressions", node: Node, name: str, operands: list[Node]) -> Components:
    """Note whose bits such a built-in reads, makes or copies, and give the components of its result."""
    copies, offset = expressions.copies, node.span.start
    result = copies.result(node)
    if builtins.reinterprets(name):
        for operand in operands:
            copies.keep_bits(copies.of(operand), f"{name} reinterprets its bits", operand.span.start)
        copies.keep_bits(result, "it holds reinterpreted bits", offset)
    elif name == "nextafter":
        expressions.registry.pin_memory(operands[0], "nextafter steps by its last bit")
        copies.keep_bits(result, "it holds the result of nextafter, whose last bit matters", offset)
    elif name == "nan" and not (isinstance(operands[0], Constant) and operands[0].values == (0,)):
        copies.keep_bits(result, "it holds a NaN with a code in its bits", offset)
    elif name.startswith("atomic_compare_exchange") and operands[1].home is not None:
        copies.keep_bits(copies.in_memory(operands[1].home), f"{name} compares its bits", offset)
        copies.store(operands[2], UNNAMED, operands[1].type.base)
    elif name.startswith(builtins.ATOMIC_COPIES):
        memory = copies.in_memory(operands[0].home)
        for value in operands[1:]:
            copies.store(value, memory, value.type.base)
        return memory if node.type.floating else ()
    elif name == "write_imagef":
        copies.store(operands[-1], copies.of(operands[0]), FLOAT)
    elif name == "read_imagef":
        return copies.choice(node, operands[:1])
    elif builtins.only_copies(name):
        return copies.choice(node, operands)
    return result
