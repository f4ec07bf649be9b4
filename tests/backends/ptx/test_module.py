"""Reading PTX: declarations, scopes, lines, inlining and liveness."""

import pytest

from halfweave.backends.ptx.inlining import inlined
from halfweave.backends.ptx.liveness import live_at
from halfweave.backends.ptx.module import parse_module
from halfweave.backends.ptx.syntax import Place, Variable, base_and_offset, number_bits

PTX = """
.version 9.0
.target sm_90 // a comment; with { braces
.file 1 "//a/b.cu"
.extern .shared .align 16 .b8 dynamic[];
.visible .const .align 2 .u16 table[2][2] = {{1, 2}, {3, 4}};
.func (.param .b32 result) next(.param .b32 given) {
    .reg .b32 %r<2>;
    .loc 1 3 1
    ld.param.u32 %r0, [given]; add.s32 %r1, %r0, 1; st.param.b32 [result+0], %r1; ret;
}
.visible .entry k(.param .u64 .ptr .global .align 8 out, .param .align 8 .b8 pair[12]) .maxntid 16, 4
{
    .reg .b32 %r<3>; .reg .pred %p;
    .loc 1 20 5
    .loc 1 7 9, function_name $L__info, inlined_at 1 20 5
    mov.u32 %r0, 0; mov.u32 %r2, 5;
again:
    .loc 1 21 5
    { .reg .b32 %r0; mov.u32 %r0, 9; }
    bar.sync 0;
    { .param .b32 in; .param .b32 back; st.param.b32 [in], %r0;
      call.uni (back),
      next, (in);
      ld.param.b32 %r0, [back]; }
    mov.u32 %r1, 1;
    setp.lt.u32 %p, %r0, %r2; @!%p ret;
    bra again;
}
"""


def test_the_outline_has_variables_files_and_parameters():
    module = parse_module(PTX)
    assert module.files == {1: "//a/b.cu"}
    assert module.variables["table"] == Variable("table", "const", "u16", 2, 4, ("1", "2", "3", "4"))
    assert module.variables["dynamic"].size == 0
    kernel = module.functions["k"]
    assert [(parameter.name, parameter.size) for parameter in kernel.parameters] == [("out", 8), ("pair", 12)]
    assert (kernel.is_kernel, kernel.most_threads, module.functions["next"].is_kernel) == (True, 64, False)


def test_an_inner_scope_hides_a_register():
    outer, _, inner, *_ = parse_module(PTX).functions["k"].body.instructions
    assert outer.results == ["%r0"] != inner.results


def test_inlined_instructions_keep_their_own_line_and_their_callers():
    module = parse_module(PTX)
    instructions = inlined(module, module.functions["k"]).instructions
    assert instructions[0].places == (Place(1, 7), Place(1, 20))
    assert [add.places for add in instructions if add.opcode == "add"] == [(Place(1, 3), Place(1, 21))]
    assert not {"call", "ld", "st"} & {instruction.opcode for instruction in instructions}


def test_only_what_the_loop_carries_is_live_at_its_barrier():
    module = parse_module(PTX)
    assert live_at(inlined(module, module.functions["k"]), lambda found: found.opcode == "bar") == {"%r0", "%r2"}


@pytest.mark.parametrize(
    ("operand", "parts"), [("[%rd1+-4]", ("%rd1", -4)), ("[a$1]", ("a$1", 0)), ("t+0x10", ("t", 16)), ("[8]", ("8", 0))]
)
def test_addresses(operand, parts):
    assert base_and_offset(operand) == parts


@pytest.mark.parametrize(
    ("text", "type_", "bits"),
    [("-1", "s16", 0xFFFF), ("0X1F79U", "b16", 0x1F79), ("010", "u32", 8), ("0d3FF0000000000000", "f32", 0x3F800000)],
)
def test_literals(text, type_, bits):
    assert number_bits(text, type_) == bits
