"""Generated kernels, and what a variant of one must compute by docs/variants.md. This imports nothing of Halfweave."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

DTYPES = {"half": np.float16, "float": np.float32, "double": np.float64}
RANK = {"int": 0, "half": 1, "float": 2, "double": 3}
OPERATORS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "<": np.less, ">=": np.greater_equal}
FUNCTIONS = {"-": np.negative, "fabs": np.abs, "floor": np.floor, "sqrt": np.sqrt}
# Among them: too small and too large for half, too small for float, and just above a tie between two halves.
CONSTANTS = ["2", "3", "0.1f", "1.5f", "1e-9f", "0.1", "0.7", "1e-9", "70000.0", "1e-60", "1.00048828125000001e0"]
BUFFERS = ["a", "b", "out"]


def to_bfloat16(value):
    if value == 0 or not np.isfinite(value):
        return value
    step = Fraction(2) ** (max(int(np.frexp(value)[1]) - 1, -126) - 7)
    rounded = float(round(Fraction(float(value)) / step) * step)
    return np.copysign(rounded if abs(rounded) < 2.0**128 else np.inf, value)


def rounded(values, format_):
    """Round to a format, and return doubles."""
    values = np.asarray(values, np.float64)
    if format_ == "bfloat16":
        return np.vectorize(to_bfloat16, otypes=[np.float64])(values)
    return values.astype(DTYPES[format_]).astype(np.float64)


def type_of_literal(digits):
    if digits.isdigit():
        return "int"
    return "float" if digits.endswith("f") else "double"


@dataclass(frozen=True)
class Value:
    numbers: np.ndarray
    format: str
    written: str  # its type in the original
    reached: bool = False
    constant: bool = False
    truly_double: bool = False  # by a declaration or a cast, and not only by literals


@dataclass
class Kernel:
    declared: dict  # by name: buffers, `s`, variables, `p.x`, and the helper's `h.u`, `h.v` and `h.return`
    helper: tuple
    statements: list
    lanes: int
    through_macros: bool

    def site(self, name):
        if name in BUFFERS or name.startswith("h."):
            return name
        return "Pair.x" if name == "p.x" else f"k.{name}"

    def type(self, format_):
        return {"float": "single", "double": "WIDE"}[format_] if self.through_macros else self.plain_type(format_)

    def plain_type(self, format_):
        return f"{format_}{self.lanes}" if self.lanes > 1 else format_

    def text(self, node):
        match node:
            case ("name", name):
                return f"{name}[i]" if name in BUFFERS else name.removeprefix("h.")
            case ("constant", digits):
                return digits
            case ("integer",):
                return "i"
            case ("binary", "*", left, right) if self.through_macros:
                return f"TIMES({self.text(left)}, {self.text(right)})"
            case ("binary", operator, left, right):
                return f"({self.text(left)} {operator} {self.text(right)})"
            case ("unary", function, operand):
                return f"{function}({self.text(operand)})" if function != "-" else f"(-{self.text(operand)})"
            case ("cast", format_, operand):
                cast = f"({self.type(format_)})" if self.lanes == 1 else f"convert_{format_}{self.lanes}"
                return f"{cast}({self.text(operand)})"
            case ("choice", test, then, otherwise):
                return f"({self.text(test)} ? {self.text(then)} : {self.text(otherwise)})"
            case ("call", first, second):
                return f"h({self.text(first)}, {self.text(second)})"

    @property
    def source(self):
        types = {name: self.type(format_) for name, format_ in self.declared.items()}
        variables = sorted((name for name in types if name.startswith("v")), key=types.get)
        groups = [[name for name in variables if types[name] == type_] for type_ in sorted(set(types.values()))]
        return "\n".join(
            [
                "#pragma OPENCL FP_CONTRACT OFF",
                f"typedef {self.plain_type('float')} single;",
                f"#define WIDE {self.plain_type('double')}",
                "#define TIMES(x, y) ((x) * (y))",
                f"typedef struct {{ char tag; {types['p.x']} x; }} Pair;",
                f"{types['h.return']} h({types['h.u']} u, {types['h.v']} v) {{ return {self.text(self.helper)}; }}",
                f"__kernel void k({''.join(f'__global {types[name]} *{name}, ' for name in BUFFERS)}{types['s']} s)",
                "{\n    int i = get_global_id(0);\n    Pair p;",
                *(f"    {types[group[0]]} {', '.join(group)};" for group in groups if group),
                *(f"    {self.text(('name', to))} {how}= {self.text(value)};" for to, how, value in self.statements),
                "}\n",
            ]
        )


class Evaluation:
    def __init__(self, kernel, formats, arithmetic, inputs):
        self.kernel, self.formats, self.arithmetic = kernel, formats, arithmetic
        self.function = "k"
        self.values = {}
        with np.errstate(all="ignore"):
            for name, numbers in inputs.items():
                self.store(name, rounded(numbers, kernel.declared[name]))
            for target, operator, node in kernel.statements:
                whole = ("binary", operator, ("name", target), node) if operator else node
                self.store(target, self.value(whole).numbers)

    def store(self, name, numbers):
        declared = self.kernel.declared[name]
        format_ = self.formats.get(self.kernel.site(name), declared)
        retyped, double = format_ != declared, declared == "double"
        self.values[name] = Value(rounded(numbers, format_), format_, declared, retyped, truly_double=double)
        return self.values[name]

    def value(self, node):
        match node:
            case ("name", name):
                return self.values[name]
            case ("constant", digits):
                written = type_of_literal(digits)
                number = rounded(float(digits.rstrip("f")), "float" if written == "float" else "double")
                return Value(number, written, written, constant=True)
            case ("integer",):
                return Value(np.arange(len(self.values["a"].numbers), dtype=float)[:, None], "int", "int")
            case ("binary", operator, left, right):
                return self.operate(OPERATORS[operator], self.value(left), self.value(right))
            case ("unary", function, operand):
                return self.operate(FUNCTIONS[function], self.value(operand), builtin=function != "-")
            case ("cast", format_, operand):
                value, double = self.value(operand), format_ == "double"
                if value.reached and value.written == format_:
                    return replace(value, truly_double=double)
                return Value(rounded(value.numbers, format_), format_, format_, truly_double=double)
            case ("choice", test, then, otherwise):
                holds = self.value(test).numbers != 0
                return self.operate(lambda a, b: np.where(holds, a, b), self.value(then), self.value(otherwise))
            case ("call", first, second):
                arguments = self.value(first), self.value(second)
                self.store("h.u", arguments[0].numbers)
                self.store("h.v", arguments[1].numbers)
                self.function = "h"
                result = self.value(self.kernel.helper)
                self.function = "k"
                return self.store("h.return", result.numbers)

    def operate(self, operation, *operands, builtin=False):
        written = max((operand.written for operand in operands), key=RANK.get)
        truly_double = any(operand.truly_double for operand in operands)
        constants = [operand for operand in operands if operand.constant]
        variables = [operand for operand in operands if not operand.constant]
        widening = not truly_double and any(constant.written == "double" for constant in constants)
        narrow_literals = widening and self.formats.get(f"{self.function}.literals") == "float"
        reached = narrow_literals or any(operand.reached for operand in operands)
        format_ = written
        if reached:
            own = [variable.format if variable.format in DTYPES else "float" for variable in variables]
            format_ = max([self.arithmetic, *own], key=RANK.get)
            for constant in constants:
                while not 0 < rounded(constant.numbers, format_) < np.inf:
                    format_ = {"half": "float", "float": "double"}[format_]
        computed_in = "float" if builtin and format_ == "half" else format_
        numbers = operation(*(rounded(operand.numbers, format_).astype(DTYPES[computed_in]) for operand in operands))
        return Value(rounded(numbers, format_), format_, written, reached, truly_double=truly_double)


def expressions(names, constants, casts, *, in_kernel):
    """Each operation has an operand that is a floating-point variable, so none is a constant or an integer."""
    leaves = st.tuples(st.just("name"), st.sampled_from(names))

    def extend(inner):
        other = inner | st.tuples(st.just("constant"), st.sampled_from(constants))
        other = other | st.just(("integer",)) if in_kernel else other

        def binary(operators):
            ordered = st.tuples(inner, other).flatmap(st.permutations)
            return st.builds(lambda operator, pair: ("binary", operator, *pair), st.sampled_from(operators), ordered)

        calls = [st.tuples(st.just("call"), inner, inner)] if in_kernel else []
        return st.one_of(
            binary("+-*/"),
            binary("+*"),
            st.tuples(st.just("unary"), st.sampled_from(list(FUNCTIONS)), inner),
            st.tuples(st.just("cast"), st.sampled_from(casts), inner),
            st.tuples(st.just("choice"), binary(["<", ">="]), inner, other),
            *calls,
        )

    return extend(st.recursive(leaves, extend, max_leaves=4))


@st.composite
def kernels(draw, lanes=(1, 1, 1, 4)):
    lanes = draw(st.sampled_from(lanes))
    # Vectors convert only by explicit calls, so a kernel of vectors is written in one type.
    types = ["double", "float"] if lanes == 1 else [draw(st.sampled_from(["double", "float"]))]
    constants = [digits for digits in CONSTANTS if "double" in types or digits.isdigit() or digits.endswith("f")]
    names, statements = [*BUFFERS, "s"], []
    for target in ["v0", "p.x", "v1", "v2"][: draw(st.integers(2, 4))]:
        statements.append((target, "", draw(expressions(list(names), constants, types, in_kernel=True))))
        names.append(target)
        if draw(st.booleans()):
            update = draw(expressions(list(names), constants, types, in_kernel=True))
            statements.append((draw(st.sampled_from(names)), draw(st.sampled_from("+-*/")), update))
    # Every variable has a say in the output.
    statements += [("out", "+", ("name", name)) for name in names[4:]]
    declared = {name: draw(st.sampled_from(types)) for name in [*names, "h.u", "h.v", "h.return"]}
    helper = draw(expressions(["h.u", "h.v"], constants, types, in_kernel=False))
    return Kernel(declared, helper, statements, lanes, draw(st.booleans()))
