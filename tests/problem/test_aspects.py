"""The aspect language: what its selects reach, what its actions offer, and how it explains mistakes."""

import pytest

from halfweave.core.errors import InputError

KERNEL = """\
typedef struct { double x; float y; } Point;
double norm(Point p) { double square = p.x * p.x; return square + p.y; }
__kernel void k(__global Point *points, __global double *out, double alpha, double beta, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        double term = norm(points[i]);
        while (term > 9) { double step = beta; term -= step; }
        sum += term;
    }
    out[0] = alpha * sum;
}"""
ALL = "double float half"
EVERY_SITE = [
    "Point.x",
    "Point.y",
    "norm.return",
    "norm.square",
    "out",
    "k.alpha",
    "k.beta",
    "k.sum",
    "k.term",
    "k.step",
]


@pytest.fixture
def load(desk):
    def load(text, **keys):
        desk.write("a.lara", text)
        keys = {"aspect": "a.lara", **keys}
        return desk.campaign(KERNEL, {"points": 2, "out": 1}, ["points", "out", 1, 1, 2], **keys)

    return load


def offered(campaign):
    sites = campaign.sites.values()
    return {site.name: " ".join(site.choices) for site in sites if site.choices != (site.declared,)}


def rule(select, action='def type = "half";', condition=None):
    return f"aspectdef A select {select} end apply {action} end {f'condition {condition} end' if condition else ''} end"


@pytest.mark.parametrize(
    ("select", "sites"),
    [
        ('function{"k"}.param{name == "alpha", name ~= "bet.*"}', "k.alpha k.beta"),
        ('function{name != "k"}.vardecl', "norm.square"),
        ('file{"k.cl"}.function{isKernel}.vardecl{type == "double" && !isParam}', "k.sum k.term k.step"),
        ('param{type == "double*"}', "out"),
        ('param{addressSpace == "global"}', "out"),
        ('vardecl{name ~= "s.."}', "k.sum"),
        ('struct{"Point"}.field', "Point.x Point.y"),
        ('field{format == "float"}', "Point.y"),
        ('function{"norm"}.return', "norm.return"),
        ('loop{kind == "for"}.vardecl', "k.term k.step"),
        ("loop{isInnermost}.vardecl", "k.step"),
        ("loop.body.loop.vardecl", "k.step"),
        ("vardecl{line >= 7}", "k.term k.step"),
        ("vardecl{isAccumulator}", "k.sum k.term"),
    ],
)
def test_selects_reach_their_sites_and_no_others(load, select, sites):
    campaign = load(rule(select))
    assert offered(campaign) == dict.fromkeys(sites.split(), "half")
    assert campaign.summary().warnings == ()


@pytest.mark.parametrize(("level", "sites"), [(0, "k.a k.b k.c k.d"), (1, "k.b k.c")])
def test_a_loop_that_starts_where_another_ends_is_not_inside_it(desk, level, sites):
    def loop(name, inner=""):
        return f"for (int i = 0; i < 2; i++) {{ double {name} = i; *out += {name}; {inner}}}"

    source = f"__kernel void k(__global double *out) {{ {loop('a', loop('b') + loop('c'))}{loop('d')} }}"
    desk.write("a.lara", rule(f"loop{{nestedLevel == {level}}}.vardecl"))
    assert list(offered(desk.campaign(source, {"out": 1}, aspect="a.lara"))) == sites.split()
    desk.write("a.lara", rule("loop{nestedLevel > 1}.vardecl"))
    assert offered(desk.campaign(source, {"out": 1}, aspect="a.lara")) == {}


def test_a_condition_sees_the_whole_chain(load):
    text = rule("function.($v = vardecl)", '$v.def type = "float";', '$function.name == "k" && $v.isParam')
    assert offered(load(text)) == dict.fromkeys(["out", "k.alpha", "k.beta"], "float")


def test_calls_inputs_and_variables_and_a_later_rule_wins(load):
    text = """
        aspectdef Main
          var wanted = "al" + "pha", formats = ["float", "bf16"];
          call Offer("half");
          call Offer();
          select param{name == wanted} end apply exec tune(formats); end
          select vardecl{"sum"} end apply exec keep(); end
          select function{"norm"} end apply call Inner($function); end
        end
        aspectdef Offer
          input narrow = "float" end
          select function{"k"}.vardecl end  // integers too, which a format does nothing to
          apply if (narrow == "half" || $vardecl.name == "step") { exec tune("double", narrow); } end
        end
        aspectdef Inner input $f end select $f.vardecl end apply def type = "float"; end end"""
    assert offered(load(text)) == {
        "norm.square": "float",
        "out": "double half",
        "k.alpha": "float bfloat16",
        "k.beta": "double half",
        "k.term": "double half",
        "k.step": "double float",
    }


def test_an_aspect_may_offer_a_wider_format(load):
    assert offered(load(rule('field{"y"}', 'exec tune("double", "float");'))) == {"Point.y": "double float"}


def test_tied_sites_change_together(load):
    space = load(rule("param", "exec tune(); exec tie();")).space
    assert (space.ties, space.size) == ((("out", "k.alpha", "k.beta"),), 3)


def test_arithmetic_is_offered_outside_the_space(load):
    space = load('aspectdef A exec arithmetic("float", "half"); end').space
    assert (space.arithmetics, space.size) == (("float", "half"), 1)


@pytest.mark.parametrize(
    ("name", "left_alone"),
    [
        ("Everything", []),
        ("StorageOnly", [name for name in EVERY_SITE if name not in ("Point.x", "Point.y", "out")]),
        ("AccumulatorsStayWide", ["k.sum", "k.term"]),
    ],
)
def test_stock_aspects_can_be_named_or_called(load, name, left_alone):
    wanted = {site: "float half" if site == "Point.y" else ALL for site in EVERY_SITE if site not in left_alone}
    assert offered(load("", aspect=name)) == offered(load(f"aspectdef A call {name}(); end")) == wanted


def test_the_uniform_aspect_has_one_choice_for_all(load):
    assert load("", aspect="Uniform").space.size == 2


def test_keeping_the_interface_fixes_what_the_host_sees(load):
    campaign = load("", aspect=None, search={"interface": "keep"})
    assert set(EVERY_SITE) - set(offered(campaign)) == {"Point.x", "Point.y", "out"}
    narrowest = campaign.woven(*(f"{site}=half" for site in offered(campaign)))
    assert [argument.layout for argument in narrowest.kernels["k"]] == [
        argument.layout for argument in campaign.woven().kernels["k"]
    ]


def test_a_select_that_matches_nothing_names_the_nearest(load):
    (warning,) = load(rule('function{"k"}.param{"alhpa"}')).summary().warnings
    assert warning.startswith("a.lara:1:13: the select matches nothing; the nearest of kind param: alpha")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a.lara:1:1: the file ends too soon; expected 'aspectdef'"),
        ('aspectdef A\n select vardecl end\n apply def type = "half" end end', "a.lara:3:26: unexpected 'end'; .*';'"),
        (rule("vardecl", 'def type = "quarter";'), "a.lara:1:.*unknown format 'quarter'"),
        (rule("vardcl"), "unknown join point 'vardcl'; did you mean 'vardecl'"),
        (rule('vardecl{nme == "x"}'), "unknown name 'nme'; did you mean 'name'"),
        (rule('vardecl{name ~= "("}'), "is not a regular expression"),
        (rule("vardecl", "exec tun();"), "unknown action 'tun'; did you mean 'tune'"),
        ("aspectdef A var x; exec arithmetic(x); end", "an input or a `var` has no value"),
        (rule("param.loop"), "a param has no loop inside"),
        ("aspectdef A call B(); end", "unknown aspect 'B'"),
        ("aspectdef A call B(); end aspectdef B call A(); end", "the aspect 'A' calls itself"),
        (rule("vardecl{name.__class__}"), "unknown attribute '__class__'"),
        (rule("vardecl", "insert before %{ x }%;"), "`insert` is a part of LARA that Halfweave leaves out"),
        (rule("function.stmt"), "the join point `stmt` is a part of LARA that Halfweave leaves out"),
        (rule("vardecl", 'def name = "x";'), "`def name` is a part of LARA that Halfweave leaves out"),
        ("import lara.Io; aspectdef A end", "`import` is a part of LARA that Halfweave leaves out"),
        ("aspectdef A while (true) {} end", "`while` is a part of LARA that Halfweave leaves out"),
        ("aspectdef A output x end end", "`output` is a part of LARA that Halfweave leaves out"),
    ],
)
def test_a_bad_aspect_gets_its_place_and_cause(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.slow
def test_no_aspect_runs_for_ever(load):
    doubling = "".join(f"aspectdef A{n} call A{n + 1}(); call A{n + 1}(); end\n" for n in range(60))
    with pytest.raises(InputError, match="more than the limit of 500,000 steps"):
        load(doubling + "aspectdef A60 end")
    backtracking = rule(f'vardecl{{"{"a" * 200}" ~= "(a+)+b"}}')
    assert offered(load(backtracking)) == {}


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (rule('vardecl{name = "x"}'), {}, "to compare, write '=='"),
        (rule('vardecl{"nothing"}', 'exec tune("hafl");'), {}, "unknown format 'hafl'; did you mean 'half'"),
        ("", {"aspect": "Storageonly"}, "did you mean 'StorageOnly'"),
    ],
)
def test_a_slip_gets_its_correction(load, text, keys, message):
    with pytest.raises(InputError, match=message):
        load(text, **keys)


def test_a_filter_that_matches_nothing_names_the_values_of_its_attribute(load):
    (warning,) = load(rule('vardecl{addressSpace == "__global"}')).summary().warnings
    assert "the nearest of kind vardecl: global" in warning


def test_a_tie_that_takes_choices_away_says_so(load):
    text = "aspectdef A call Everything(); select param end apply exec tie(); end call B(); end aspectdef B "
    campaign = load(text + 'select function{"k"}.param{isFloating && isPointer} end apply def type = "half"; end end')
    assert any("which leaves all only half" in warning for warning in campaign.summary().warnings)
