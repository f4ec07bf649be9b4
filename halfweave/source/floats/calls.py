"""Make nodes of calls: of the kernel's own functions, and of each kind of built-in."""

from dataclasses import replace
from itertools import zip_longest

from halfweave.core.formats import FLOAT, width
from halfweave.source.builtins import Builtin, BuiltinKind
from halfweave.source.program import (
    Cast,
    Constant,
    Conversion,
    HalfAccess,
    MathCall,
    MemoryCall,
    Node,
    TemplateCall,
    Use,
)
from halfweave.source.tree import Call, Function

from .context import AnalysisContext, at_home
from .copies import UNNAMED, Components

_LAST_AXIS = 2


def call_node(context: AnalysisContext, call: Call, node: Node) -> Node:
    node = _call_without_receiver(context, call, node)
    if call.receiver is None:
        return node
    receiver = context.node_of(call.receiver)
    if call.callee is None:
        context.registry.pin_memory(receiver, f"{call.name} needs its exact type")
    return replace(node, uses=(*node.uses, Use(receiver, discarded=True)))


def _call_without_receiver(context: AnalysisContext, call: Call, node: Node) -> Node:
    if call.callee and (context.frontend.is_cxx or context.registry.find(call.callee) is not None):
        return _own_function(context, call, call.callee, node)

    builtin = context.frontend.builtin(call.name)
    if builtin.kind is BuiltinKind.QUERY and not call.arguments and call.value is not None:  # as `threadIdx.x`
        _note_query(context, builtin, int(call.value))
        return node
    if not builtin.is_repeatable:
        context.side_effects += 1
    floating = [type_ for type_ in map(context.wanted_type, call.arguments) if type_.floating]
    if floating and builtin.runs_in_any_format(floating[0].lanes):
        # CUDA has overloads such as `min(float, double)`.
        return _generic(context, call, builtin, node, max((type_.base for type_ in floating), key=width))
    if floating and builtin.is_cast:
        value = context.node_of(call.arguments[0])
        return Conversion(**vars(replace(node, uses=(Use(value),), components=context.copies.choice(node, [value]))))
    if builtin.follows_pointer and _has_form_for_any_format(context, call, builtin):
        return _through_pointer(context, call, node)
    if floating and builtin.kind is BuiltinKind.STORE and builtin.lanes and not builtin.accesses_halves:
        return _memory_call(context, call, _store(context, call, node))

    reason = f"{call.name} uses it" if builtin.kind is BuiltinKind.INSTRUCTION else None
    with context.registry.pinning(reason, call.span.start):
        operands = [context.node_of(argument) for argument in call.arguments]
    node = replace(node, uses=tuple(map(Use, operands)))
    match builtin.kind:
        case BuiltinKind.QUERY if operands and isinstance(operands[0], Constant):
            _note_query(context, builtin, int(operands[0].values[0]))
        case BuiltinKind.LOAD | BuiltinKind.STORE if builtin.lanes and builtin.accesses_halves:
            return _half_access(context, node, operands, builtin.lanes)
        case BuiltinKind.LOAD if builtin.lanes:
            context.aliases.moves(operands[1])
            return _memory_call(context, call, at_home(node, operands[1].home))
        case BuiltinKind.COPY:
            target, source = operands[:2]
            context.aliases.moves(target)
            context.aliases.moves(source)
            context.aliases.flow(source, target.type, target.home)
            return _memory_call(context, call, node)
        case BuiltinKind.CONVERSION if node.type.floating and operands[0].type == node.type:
            return Cast(span=node.span, type=node.type, value=operands[0])
        case BuiltinKind.CONVERSION:
            return replace(node, components=context.copies.choice(node, operands))
        case BuiltinKind.PREFETCH:
            return _memory_call(context, call, node)
    return _with_fixed_types(context, call, builtin, node, operands)


def _own_function(context: AnalysisContext, call: Call, callee: Function, node: Node) -> Node:
    context.program.calls.append(context.opening(callee.name, call.name_span.end, empty=not call.arguments))
    context.callees.add(callee.name)
    result, parameters = context.registry.declare_signature(callee)
    is_pure = context.effects.is_pure(callee)
    # Such a function cannot tell a reference to a constant from one to a copy.
    takes_copies = is_pure and not (callee.ctype.is_reference or callee.ctype.points or callee.ctype.record)
    if takes_copies and callee.definition and any(parameter.ctype.is_reference for parameter in callee.parameters):
        takes_copies = not context.effects.takes_addresses(callee.definition)
    uses = tuple(
        context.stored(
            argument, parameter, exact=callee.is_overloadable or context.frontend.is_cxx, by_value=takes_copies
        )
        for argument, parameter in zip_longest(call.arguments, parameters[: len(call.arguments)])
    )
    if not is_pure:
        context.side_effects += 1
        context.method_calls += callee.is_method
        context.lent += [use.node for at, use in enumerate(uses) if use.node.type.depth or at in call.by_reference]
    node = replace(at_home(node, result), uses=uses)
    if call.with_template_arguments is None:
        return node
    return TemplateCall(
        **vars(node), name=call.name_span, with_arguments=call.with_template_arguments, parameters=tuple(parameters)
    )


def _has_form_for_any_format(context: AnalysisContext, call: Call, builtin: Builtin) -> bool:
    pointer = context.wanted_type(call.arguments[0])
    return pointer.has_format and (pointer.lanes == 1 or builtin.kind is not BuiltinKind.ATOMIC)


def _through_pointer(context: AnalysisContext, call: Call, node: Node) -> Node:
    pointer = context.node_of(call.arguments[0])
    values = [context.stored(value, pointer.home, exact=True, by_value=True) for value in call.arguments[1:]]
    return _memory_call(context, call, at_home(replace(node, uses=(Use(pointer), *values)), pointer.home))


def _generic(context: AnalysisContext, call: Call, builtin: Builtin, node: Node, format_: str) -> Node:
    """Analyse a built-in that can run in whichever format its operands have."""
    operands, uses = [], []
    mask = output = None
    space = ""
    for argument in call.arguments:
        wanted, operand = context.wanted_type(argument), context.node_of(argument)
        if wanted.depth:
            context.side_effects += 1
        if wanted.floating:
            operands.append(operand)
        elif wanted.has_format:
            output, space = operand, context.qualifiers(argument.used_as.pointee)
        elif builtin.kind in (BuiltinKind.SELECT, BuiltinKind.SHUFFLE):
            mask = operand
        else:
            uses.append(Use(operand))
    if context.function:
        math_call = MathCall(context.function, call.name, call.name_span)
        if builtin.has_cheaper_forms:
            context.program.math_calls.append(math_call)
        if builtin.is_inexact and not context.registry.is_pinning:
            context.program.inexact_calls.append(math_call)
    if builtin.kind is BuiltinKind.SHUFFLE:
        node = replace(node, components=context.copies.shuffle(node, operands))
    elif builtin.makes_vector:
        node = replace(node, components=context.copies.vector(node, operands))
    elif builtin.only_copies:
        node = replace(node, components=context.copies.choice(node, operands))
    return context.operation(
        replace(node, uses=tuple(uses)),
        call.name,
        operands,
        format_,
        name=call.name_span,
        builtin=True,
        cost=builtin.cost,
        mask=mask,
        output=output,
        space=space,
    )


def _store(context: AnalysisContext, call: Call, node: Node) -> Node:
    offset, pointer = map(context.node_of, call.arguments[1:])
    context.aliases.moves(pointer)
    value = context.stored(call.arguments[0], pointer.home, exact=True)
    return replace(node, uses=(value, Use(offset), Use(pointer)))


def _memory_call(context: AnalysisContext, call: Call, node: Node) -> MemoryCall:
    """The node has a use for each argument."""
    pointers = tuple(
        (use.node, context.qualifiers(argument.used_as.pointee))
        for argument, use in zip(call.arguments, node.uses, strict=True)
        if context.wanted_type(argument).depth
    )
    return MemoryCall(**vars(node), builtin=call.name, name=call.name_span, pointers=pointers)


def _note_query(context: AnalysisContext, builtin: Builtin, dimension: int) -> None:
    program = context.program
    if builtin.is_position and context.function:
        known = program.dimensions.get(context.function, 1)
        program.dimensions[context.function] = max(known, min(dimension, _LAST_AXIS) + 1)


def _half_access(context: AnalysisContext, node: Node, operands: list[Node], lanes: int) -> Node:
    *value, offset, pointer = operands
    context.aliases.moves(pointer)
    return HalfAccess(
        span=node.span,
        type=node.type,
        offset=Use(offset),
        pointer=Use(pointer),
        value=value[0] if value else None,
        lanes=lanes,
    )


def _with_fixed_types(context: AnalysisContext, call: Call, builtin: Builtin, node: Node, operands: list[Node]) -> Node:
    """Analyse a built-in that has to get each argument in the type that it got in the original."""
    uses = []
    for position, (argument, operand) in enumerate(zip(call.arguments, operands, strict=True)):
        wanted = context.wanted_type(argument)
        is_changed = position in call.by_reference and not builtin.only_reads_references
        if builtin.kind is BuiltinKind.REINTERPRETATION:
            context.registry.pin_memory(operand, f"{call.name} reinterprets its bits")
        elif operand.type.depth or operand.type.record is not None or is_changed:
            need = "updates it atomically" if builtin.kind is BuiltinKind.ATOMIC else "needs its exact type"
            context.registry.pin_memory(operand, f"{call.name} {need}")
        # The stores that round to half take a double too.
        keeps_type = wanted.floating and not builtin.accesses_halves
        uses.append(Use(operand, format=wanted.base, exact=True) if keeps_type else Use(operand))
    return replace(node, uses=tuple(uses), components=_follow_bits(context, call.name, builtin, node, operands))


def _follow_bits(context: AnalysisContext, name: str, builtin: Builtin, node: Node, operands: list[Node]) -> Components:
    """Note whose bits such a built-in reads, makes or copies, and return the components of its result."""
    copies, offset = context.copies, node.span.start
    result = copies.result(node)
    match builtin.kind:
        case BuiltinKind.REINTERPRETATION:
            for operand in operands:
                is_memory = operand.type.depth and operand.home is not None
                components = copies.in_memory(operand.home) if is_memory else copies.of(operand)
                copies.keep_bits(components, f"{name} reinterprets its bits", operand.span.start)
            copies.keep_bits(result, "it holds reinterpreted bits", offset)
        case BuiltinKind.NEXT_AFTER:
            context.registry.pin_memory(operands[0], f"{name} depends on its precision")
            copies.keep_bits(result, f"it holds the result of {name}, whose last bit matters", offset)
        case BuiltinKind.NAN if not (isinstance(operands[0], Constant) and operands[0].values == (0,)):
            copies.keep_bits(result, "it holds a NaN with a payload", offset)
        case BuiltinKind.ATOMIC if builtin.compares_bits and operands[1].home is not None:
            copies.keep_bits(copies.in_memory(operands[1].home), f"{name} compares its bits", offset)
            copies.store(operands[2], UNNAMED, operands[1].type.base)
        case BuiltinKind.ATOMIC if builtin.copies_values:
            memory = copies.in_memory(operands[0].home)
            for value in operands[1:]:
                copies.store(value, memory, value.type.base)
            return memory if node.type.floating else ()
        case BuiltinKind.IMAGE_WRITE if builtin.has_float_pixels:
            copies.store(operands[-1], copies.of(operands[0]), FLOAT)
        case BuiltinKind.IMAGE_READ if builtin.has_float_pixels:
            return copies.choice(node, operands[:1])
        case _ if builtin.only_copies:
            return copies.choice(node, operands)
    return result
