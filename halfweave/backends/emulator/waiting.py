"""Translate the instructions at which a thread waits for others: barriers, and the collectives of a warp."""

from halfweave.backends.ptx.syntax import Instruction, Unsupported, elements

from .operation import Operation, Translator

_SOURCE_LANES = {"up": "lane - step", "down": "lane + step", "bfly": "lane ^ step", "idx": "first | (step & ~segment)"}
_VOTES = {"ballot": "yes", "any": "yes != 0", "all": "yes == members", "uni": "yes == members || yes == 0"}
_BARRIER_RESULTS = {"popc": "block->counted_for", "and": "!block->counted_against", "or": "block->counted_for != 0"}
_REDUCTIONS = {
    "add": "(uint)total + value",
    "min": "min(total, value)",
    "max": "max(total, value)",
    "and": "total & value",
    "or": "total | value",
    "xor": "total ^ value",
}


def is_polled(instruction: Instruction) -> bool:
    """Whether it is an access that other threads are meant to see, or to be seen by, with no barrier between."""
    kinds = ("volatile", "relaxed", "acquire", "release")
    return instruction.opcode in ("ld", "st") and any(kind in instruction.modifiers for kind in kinds)


def waits(instruction: Instruction) -> bool:
    return instruction.opcode in TRANSLATORS or is_polled(instruction)


def waits_for_lanes(instruction: Instruction) -> bool:
    is_for_block = instruction.opcode in ("bar", "barrier") and "warp" not in instruction.modifiers
    return waits(instruction) and not is_for_block


def converge(operation: Operation) -> str:
    """Let the lanes that are behind catch up, and other warps run."""
    point = operation.names.new_resume_point()
    return f"warp->wanted[lane] = {point}; WAIT({point}, CONVERGING);"


def _collective(operation: Operation, posted: str, statements: str) -> str:
    """The last operand is the mask. The statements run once its lanes, the `members`, have all posted their values."""
    if not operation.has("sync"):
        raise operation.unsupported()
    mask, point = operation.source(-1, "b32"), operation.names.new_resume_point()
    wait = f"post(warp, lane, {mask}, {posted}); WAIT({point}, AT_COLLECTIVE);"
    return f"{wait} {{ uint members = {mask} & warp->released; {statements} }}"


def _results(operation: Operation, value: str, flag: str) -> str:
    """Write `d` or `d|p`."""
    first, *second = elements(operation.operands[0])
    writes = [operation.names.write(target, "pred", flag) for target in second]
    return " ".join([operation.names.write(first, "b32", value), *writes])


def _barrier(operation: Operation) -> str:
    if operation.has("warp"):
        return _collective(operation, "0", "")
    operation.ignore("cta", "aligned")
    reduces = operation.required(("sync", "red")) == "red"
    if len(operation.operands) > (3 if reduces else 1):
        raise Unsupported(f"the instruction `{operation.instruction.name}` for a part of a block")
    wait = f"WAIT({operation.names.new_resume_point()}, AT_BARRIER);"
    if not reduces:
        return wait
    vote = f"if ({operation.source(-1, 'pred')}) block->votes_for++; else block->votes_against++;"
    return f"{vote} {wait} {operation.assign(_BARRIER_RESULTS[operation.required(_BARRIER_RESULTS)])}"


def _shuffle(operation: Operation) -> str:
    mode = operation.required(_SOURCE_LANES)
    step, control = operation.source(2), operation.source(3)
    statements = (
        f"int step = {step} & 31, segment = {control} >> 8 & 31, first = lane & segment;",
        f"int bound = first | ({control} & 31 & ~segment), source = {_SOURCE_LANES[mode]};",
        f"bool is_inside = source {'>=' if mode == 'up' else '<='} bound;",
        _results(operation, "posted_by(warp, is_inside ? source : lane)", "is_inside"),
    )
    return _collective(operation, operation.source(1), " ".join(statements))


def _vote(operation: Operation) -> str:
    result = operation.assign(_VOTES[operation.required(_VOTES)])
    return _collective(
        operation, operation.source(1, "pred"), f"uint yes = members & lanes_that_posted(warp, 1); {result}"
    )


def _match(operation: Operation) -> str:
    value = "same" if operation.required(("any", "all")) == "any" else "same == members ? members : 0"
    same = "uint same = members & lanes_that_posted(warp, warp->seen.of[lane]);"
    return _collective(operation, operation.source(1), f"{same} {_results(operation, value, 'same == members')}")


def _reduce(operation: Operation) -> str:
    if operation.type not in ("s32", "u32", "b32"):
        raise operation.unsupported()
    type_ = "int" if operation.type == "s32" else "uint"
    step = f"{type_} value = warp->seen.of[other]; total = {_REDUCTIONS[operation.required(_REDUCTIONS)]};"
    loop = f"FOR (uint other = 0; other < 32; other++) if (other != lane && members >> other & 1) {{ {step} }}"
    return _collective(
        operation, operation.source(1), f"{type_} total = warp->seen.of[lane]; {loop} {operation.assign('total')}"
    )


def _active_lanes(operation: Operation) -> str:
    return f"{converge(operation)} {operation.assign('warp->released')}"


TRANSLATORS: dict[str, Translator] = {
    "bar": _barrier,
    "barrier": _barrier,
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "activemask": _active_lanes,
    "nanosleep": converge,
}
