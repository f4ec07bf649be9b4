"""The syntax tree has all of a source, and Clang's tree is lowered to it once."""

import pytest

from halfweave.source.clang import library
from halfweave.source.dependence import Dependence
from tests.source.parsing import sources_of, tree_of

KERNEL = "__kernel void k(__global float *y, int n) {{ {} }}"


def statements(folder, code):
    return tree_of(folder, KERNEL.format(code)).function("k").body.children


def forms(terms):
    return [term.form for term in terms]


def test_only_a_conversion_that_changes_a_number_has_a_term(tmp_path):
    [assignment] = statements(tmp_path, "y[n] = n;")
    assert forms(assignment.walk_all()) == ["assignment", "element", "variable", "variable", "conversion", "variable"]
    assert [assignment.children[1].type, assignment.children[1].unconverted.type] == ["float", "int"]


def test_an_array_is_used_as_a_pointer(tmp_path):
    _, element = statements(tmp_path, "float t[2][3]; t[1];")
    array = element.children[0]
    assert (array.ctype.lengths, array.ctype.size, array.used_as.kind) == ((2, 3), 24, "pointer")


def test_expressions_of_literals_have_values(tmp_path):
    code = "-(1 + 2) * 0.5f; sizeof(float4); CHAR_BIT; n + 1;"
    assert [term.value for term in statements(tmp_path, code)] == [-1.5, 16, 8, None]


@pytest.mark.parametrize("code", ["n++", "n ++", "n\n--", "n /* on */ ++", "(n) ++", "++ n", "y[0] ++", "n  +=  1"])
def test_an_update_is_an_assignment_however_it_is_spaced(tmp_path, code):
    [update] = statements(tmp_path, f"{code};")
    assert update.kind == "assignment"


def test_a_for_loop_has_three_clauses_whichever_are_written(tmp_path):
    [loop] = statements(tmp_path, "for (; n < 3;) n++;")
    assert forms(loop.children) == ["binary", "assignment"]
    assert forms(loop.parts) == ["empty", "binary", "empty", "assignment"]


def test_what_cannot_be_followed_keeps_its_children(tmp_path):
    jump, label = statements(tmp_path, "goto end; end: y[0] = 1;")
    assert [(term.form, term.kind, term.parts) for term in (jump, label)] == [
        ("goto", "unknown", []),
        ("label", "unknown", []),
    ]
    assert forms(label.children) == ["assignment"]


def test_a_call_leads_from_a_prototype_to_the_definition(tmp_path):
    tree = tree_of(tmp_path, "float f(float);" + KERNEL.format("f(sqrt(y[0]));") + "float f(float x) { return x; }")
    prototype, kernel, definition = tree.functions
    [call] = kernel.body.children
    assert (call.callee, call.definition, call.arguments[0].callee) == (prototype, definition, None)


def test_an_anonymous_member_lends_its_fields_at_their_offsets(tmp_path):
    struct = tree_of(tmp_path, "struct S { char c; struct { short s; float2 v; }; };").declarations[0]
    offsets = {field.name: offset for field, offset in struct.ctype.record.byte_offsets.items()}
    assert (offsets["c"], offsets["s"], offsets["v"], struct.ctype.size) == (0, 8, 16, 24)


def test_dependence_needs_no_parse_of_its_own(tmp_path, monkeypatch):
    sources = sources_of(tmp_path, KERNEL.format("if (get_global_id(0) < n) y[0] = 1;"))
    monkeypatch.delattr(library, "parse")
    dependence = Dependence(sources, ["k"], {})
    [[branch]] = dependence.controls.values()
    assert dependence.diverges(branch)


def test_a_loop_in_a_macro_that_cannot_be_expanded_is_not_followed(tmp_path):
    macros = "#define OPEN (\n#define SUM for (int j = 0; j < n; j++) { y[0] += j; }\n"
    sources = sources_of(tmp_path, macros + KERNEL.format("n = OPEN 1); SUM"))
    assert "the macro SUM cannot be expanded in place" in sources.programs[0].doubts
    assert Dependence(sources, ["k"], {}).first_opaque
