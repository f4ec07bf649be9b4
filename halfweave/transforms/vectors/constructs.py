"""The calls and the constructs that rule out merging a kernel's work-items."""

from halfweave.source.frontend import Frontend
from halfweave.source.tree import ARRAY, BOOL, POINTER, SCALARS, Declined, Function, SyntaxTree, Term, Variable

# Vector code has a pair of brackets for each level, and compilers that are built on Clang take 256 of those.
_MOST_LEVELS = 256
_UNKNOWN_POINTER = "it is not known where a pointer points"


def check_constructs(tree: SyntaxTree, frontend: Frontend, kernel: Function, prefix: str) -> None:
    """Look through a kernel and all that it calls. `prefix` starts the names of the weaver's own functions."""
    checked: set[str] = set()

    def check(function: Function, *, is_kernel: bool) -> None:
        _check_depth(function.body)
        for term in function.body.walk():
            callee = tree.function(term.name) if term.kind == "call" else None
            if callee:
                is_conversion = term.name.startswith(prefix) and all(part.type in SCALARS for part in term.parts)
                if term.name not in checked and not is_conversion:
                    checked.add(term.name)
                    check(callee, is_kernel=False)
            elif term.kind == "call" and (reason := _against_builtin(term, frontend, is_kernel=is_kernel)):
                raise Declined(reason, term)
            if reason := _against_construct(term, frontend, is_kernel=is_kernel):
                raise Declined(reason, term)

    check(kernel, is_kernel=True)


def _check_depth(body: Term) -> None:
    level = [body]
    for _ in range(_MOST_LEVELS):
        level = [part for term in level for part in term.parts]
        if not level:
            return
    raise Declined(f"its operators or branches nest over {_MOST_LEVELS} levels deep", level[0])


def _against_builtin(call: Term, frontend: Frontend, *, is_kernel: bool) -> str | None:
    name, builtin = call.name, frontend.builtin(call.name)
    if builtin.cooperates:
        return f"its work-items work together, through {name}"
    # Only dimension 0 is merged. A dimension that is not constant may be that one.
    may_ask_about_merged = not call.value
    # What a kernel does with these is for `positions` to judge.
    gives_position = name in (frontend.group_id, frontend.local_id, frontend.local_size)
    if builtin.depends_on_groups and may_ask_about_merged and not gives_position:
        return f"{name} would mean something else in a smaller launch"
    if (gives_position or name in (frontend.global_id, frontend.global_size)) and may_ask_about_merged:
        if not is_kernel:
            return f"{name} is called outside the kernel function"
        if call.value != 0:
            return f"{name} is called with a dimension that is not constant"
    if not builtin.is_repeatable or any(part.type in (POINTER, ARRAY) for part in call.parts):
        return f"it calls {name}"
    return None


def _against_construct(term: Term, frontend: Frontend, *, is_kernel: bool) -> str | None:
    if term.kind == "unknown":
        return f"it uses `{term.name}`"
    if term.variable and (reason := _against_variable(term.variable, frontend, is_declared=term.kind == "declaration")):
        return reason
    if reason := _against_pointers(term):
        return reason
    if term.kind == "assignment":
        return _against_assignment(term.parts[0].bare, is_kernel=is_kernel)
    return None


def _against_variable(variable: Variable, frontend: Frontend, *, is_declared: bool) -> str | None:
    if variable.is_volatile:
        return f"'{variable.name}' is volatile"
    if variable.space == "local":
        return f"'{variable.name}' is in {frontend.local_keyword} memory"
    if is_declared and variable.is_memory:
        if variable.type != POINTER:
            return f"'{variable.name}' is a constant that is declared in the kernel; move it out of the function"
        root = variable.start.root if variable.start else None
        if root is None or not root.is_memory:
            return f"it is not known where '{variable.name}' points"
    return None


def _against_pointers(term: Term) -> str | None:
    if term.kind == "cast" and POINTER in (term.type, term.parts[-1].type) and term.type != BOOL:
        return "it casts a pointer"
    if term.is_access and term.root is None and any(part.type == POINTER for part in term.parts):
        return _UNKNOWN_POINTER
    if term.kind == "member" and term.type == POINTER:
        return "a struct holds a pointer"
    for part in term.parts:
        decays = part.type == ARRAY and not term.is_access and term.kind not in ("declaration", "list")
        root = part.root if decays or term.is_address else None
        if root and not root.is_memory:
            return f"it takes the address of '{root.name}'"
        if term.kind == "call" and part.type == POINTER and part.root is None:
            return _UNKNOWN_POINTER
    return None


def _against_assignment(target: Term, *, is_kernel: bool) -> str | None:
    root = target.root
    if root is None:
        return "it is not known what an assignment changes"
    if target.type == POINTER:
        return f"it moves the pointer '{root.name}'"
    if is_kernel and root.position is not None and not root.is_memory:
        return f"it changes its parameter '{root.name}'"
    if root.is_memory and not is_kernel:
        return "a function that it calls writes to memory"
    return None
