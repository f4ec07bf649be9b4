"""Cut loops and herded branches: what they compute, and where they are declined."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.languages.capabilities import Capabilities
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.profilers.divergence import DivergenceProfiler
from tests.support import ROOT, SILENT, assert_same_bits

LIMIT = 40
NEEDS = np.random.default_rng(0).integers(0, 60, 4096).astype(np.int32)
ROUNDS = np.minimum(NEEDS, LIMIT)


def kernel(body):
    return f"""__kernel void k(__global const int *needs, __global float *out, int n)
{{
    int i = get_global_id(0), need = needs[i], count = 0;
    {body}
}}
"""


def load(lab, body, needs=NEEDS, local=64, **keys):
    buffers = {"needs": needs, "out": len(needs)}
    return lab.campaign(kernel(body), buffers, args=["needs", "out", LIMIT], size=len(needs), local=local, **keys)


LOOPS = {
    "while": "while (count < n && need - count > 0) count++;",
    "for": "for (count = 0; n > count; ++count) { if (count == need) break; }",
    "follower": "for (int k = 1; k <= n; k++) { if (k > need) break; count += 1; }",
    "downwards": "for (int k = n; k > 0 && n - k < need; k--) count++;",
    "hint": "\n#pragma unroll 2\nwhile (count < n && need - count > 0) count++;",
    "attribute": "__attribute__((opencl_unroll_hint(2))) while (count < n && need - count > 0) count++;",
    "macro": "\n#define UNTIL(c) while (count < n && !(c))\nif (n) UNTIL(count >= need) count++; else count = 1;",
    "conditional hint": "\n#ifndef FOO\n#pragma unroll 2\n#endif\nwhile (count < n && need - count > 0) count += 1U;",
    "pragma": "while (count < n && need - count > 0) {\n#pragma OPENCL FP_CONTRACT OFF\ncount++; }",
    "stepped in the test": "if (need) do {} while (++count < n && need - count > 0);",
    "do": "if (need) do count++; while (count < n && need - count > 0);",
}


@pytest.mark.parametrize("form", LOOPS)
def test_a_cap_keeps_the_count_or_runs_out(lab, form):
    loaded = load(lab, LOOPS[form] + " out[i] = count;")
    # A loop that tests inside its body has begun one more round by then.
    is_cut = ROUNDS + (form in ("for", "follower")) > 10
    assert_same_bits(loaded.run("cut-loop=10:1:keep")["out"], np.minimum(ROUNDS, 10))
    assert_same_bits(loaded.run("cut-loop=10")["out"], np.where(is_cut, LIMIT, ROUNDS))


def test_running_out_stops_at_the_nearest_bound_and_moves_only_what_every_round_steps(lab):
    body = "int odd = 0; while (count < need && count < n) { count++; if (count % 2 == 0) continue; odd++; }"
    loaded = load(lab, body + " out[i] = 100 * count + odd;")
    assert_same_bits(loaded.run("cut-loop=10")["out"], 100 * ROUNDS + (np.minimum(ROUNDS, 10) + 1) // 2)


def test_a_cut_by_chance_does_not_go_with_a_vote_that_it_could_desert(desk):
    loaded = load(desk, "float x = 0; for (int k = 0; k < n; k++) if (need > k) x++; out[i] = x;")
    assert "hw_majority" in loaded.source("cut-loop=5", "herd-if=majority")
    with pytest.raises(InputError, match="cl:4: a random cut would make some work-items skip the vote in line 4"):
        loaded.source("cut-loop=5:0.5", "herd-if=majority")


def test_a_share_of_the_stragglers_is_cut_and_the_seed_says_which(lab):
    def cut(seed):
        out = load(lab, LOOPS["while"] + " out[i] = count;", search={"seed": seed}).run("cut-loop=10:0.3:keep")["out"]
        assert ((out == ROUNDS) | ((out == 10) & (ROUNDS > 10))).all()
        return (out != ROUNDS)[ROUNDS > 10]

    first, again, other = cut(0), cut(0), cut(1)
    assert first.mean() == pytest.approx(0.3, abs=0.03) and (first == again).all()
    assert (first & other).mean() == pytest.approx(0.09, abs=0.03)


@pytest.mark.parametrize(("example", "name"), [("fractal", "cut-loop"), ("tracer", "cut-loop@19")])
def test_with_probability_zero_the_output_is_the_originals(lab, example, name):
    loaded = lab.load(ROOT / "examples" / example / "campaign.toml")
    assert "hw_rounds++ == 2 && hw_drawn" in loaded.source(f"{name}=2:0")
    [original], [never], [always] = (
        loaded.run(*settings).values() for settings in ([], [f"{name}=2:0"], [f"{name}=2:1"])
    )
    assert_same_bits(never, original)
    assert (always != original).any()


def test_a_cut_goes_with_formats_private_sums_and_loops_that_end_together(lab):
    loaded = load(lab, "for (int r = 0; r < 3; r++)\nfor (int k = 0; k < need; k++) out[i] += 0.5f;")
    sum_ = f"{loaded.space.sums[0].name}=float"
    for settings, rounds in [(["cut-loop@5=7"], 3), (["cut-loop@4=2", "cut-loop@5=7"], 2)]:
        for others in ([], [sum_, "out=half"]):
            assert_same_bits(loaded.run(*settings, *others)["out"], 0.5 * rounds * np.minimum(NEEDS, 7))


def test_other_inputs_meet_the_very_kernel_that_is_shipped(desk):
    buffers = {"needs": {"shape": 8, "init": "integers(0, 60)"}, "out": 8}
    loaded = desk.campaign(kernel(LOOPS["while"] + " out[i] = count;"), buffers, args=["needs", "out", 9], size=8)
    variant, (_, other) = loaded.space.variant(["cut-loop=3:0.5"]), loaded.problem.cases[0]
    assert other.weave(variant, Capabilities()).standalone == loaded.woven("cut-loop=3:0.5").standalone


def test_a_group_follows_its_majority(lab):
    out = load(lab, "if (need >= 30) out[i] = need; else out[i] = -1;").run("herd-if=majority")["out"]
    follows = np.repeat((NEEDS >= 30).reshape(-1, 64).sum(1) >= 32, 64)
    assert 0 < follows.mean() < 1
    assert_same_bits(out, np.where(follows, NEEDS, -1))


def test_a_herded_exit_ends_the_loop_for_the_whole_group(lab):
    loaded = load(lab, "for (int k = 0; k < n; k++) { if (k >= need) break; count++; } out[i] = count;")
    medians = np.sort(NEEDS.reshape(-1, 64))[:, 31]
    assert_same_bits(loaded.run("herd-if=majority")["out"], np.repeat(np.minimum(medians, LIMIT), 64))


BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
SPIN = "while (count < need) count++;"


@pytest.mark.parametrize(
    ("name", "body", "reason"),
    [
        ("cut", f"for (int k = 0; k < n; k++) {BARRIER}", "which work-items reach the barrier in line 4"),
        ("cut", f"while (count < n) count++; if (count == n) {BARRIER}", "which work-items reach the barrier"),
        ("cut", f"for (int k = 0; k < n; k++) if (k == 7) return; {BARRIER}", "which work-items reach the barrier"),
        ("cut", "while (need >= n) need -= n; out[need] = 1;", r"out\[need\] in line 4 depends on when the loop ends"),
        ("cut", f"{SPIN} int at = 2 * count; out[i] = needs[at];", r"needs\[at\]"),
        ("cut", f"{SPIN} out[i] = n / (count - 3);", r"n / \(count - 3\)"),
        ("cut", "__global float *p = out; while (need--) p++; *p = 1;", r"\*p in"),
        ("cut", "int at[2]; for (int k = 0; k < 2; k++) at[k] = need; out[at[1]] = 1;", r"out\[at\[1\]\]"),
        ("cut", "int *p = &count; while (*p < need) ++*p; out[count] = 1;", r"out\[count\]"),
        ("cut", "for (int k = 0; k < n; k++) if (needs[k] >= n) return; out[needs[0]] = 1;", "bounds check of out"),
        ("cut", "for (int k = 0; k < n; k++) if (needs[k] >= n) count = 1; if (!count) out[need] = 1;", "bounds"),
        ("cut", "while (need >= n) need -= n; count = -1; if (need < n) count = 0; out[count] = 1;", "not clamped"),
        ("cut", "while (need >= n) need -= n; out[need & 0xfffffffc] = 1;", "not clamped"),
        ("cut", "while (need < 0) need += n; out[need % 16] = 1;", "not clamped"),
        ("cut", "while (!(need & 1)) need >>= 1; out[i] = 9 / (need & 1);", "9 /"),
        ("cut", "float w[9]; for (int k = 0; k < 9; k++) w[k] = k; out[i] = w[8];", "'w' may be left uninitialised"),
        ("cut", "float r; while (1) if (++count > need) { r = 1; break; } out[i] = r;", "'r' may be left"),
        ("cut", "while (atomic_cmpxchg((__global int *)out, 0, 1));", "wait for other work-items"),
        ("cut", "float d; for (count = 0; count < n; count++) { d = count; if (d > need) break; } out[i] = d;", None),
        ("cut", f"{SPIN} out[i] = needs[count % 16] + needs[min(count, 255)] < INFINITY;", None),
        ("cut", "for (int k = 0; k < n; k++) if (k > need) { out[i] = k; return; } out[i] = 0;", None),
        ("cut", f"{SPIN} goto end; end:;", "`goto` in k"),
        ("cut", f"{SPIN} out[i] = needs[clamp(count, 0, n)] + needs[count & 7];", None),
        ("cut", f"{SPIN} {BARRIER} out[i] = count;", None),
        ("cut", "while (count < need) out[i] += needs[count++];", None),
        ("herd", "if (i < n) out[i] = 1;", r"bounds check of out\[i\]"),
        ("herd", "if (i >= n) return; out[i] = 1;", r"bounds check of out\[i\]"),
        ("herd", "if (need > 0) count = needs[i - 1]; out[i] = count;", r"bounds check of needs\[i - 1\]"),
        ("herd", "if (need >= n) need = n - 1; out[need] = 1;", r"out\[need\] in line 4 depends on it"),
        ("herd", "if (need) count = n / need; out[i] = count;", "n / need"),
        ("herd", "float ok = 0; if (i < n) ok = 1; count = ok > 0 ? out[i] : 0;", "bounds check"),
        ("herd", "if (need < n) vstore2((float2)1, need, out);", "bounds check of vstore2"),
        ("herd", "for (; count < n; count++) { if (count == need) break; out[i + count] = 1; }", "not clamped"),
        ("herd", f"if (need) {BARRIER}", "which work-items reach the barrier"),
        ("herd", "while (count++ < need) if (need & 1) n++;", "has to vote, and line 4"),
        ("herd", "if (n) count = 1; out[i] = count;", "agree"),
        ("herd", "if (need) count = needs[n] + needs[i]; out[i] = count;", None),
    ],
)
def test_what_could_break_a_barrier_or_a_bounds_check_is_declined(desk, name, body, reason):
    loaded, setting = load(desk, body), "cut-loop=5" if name == "cut" else "herd-if=majority"
    if reason is None:
        assert "hw_" in loaded.source(setting)
    else:
        with pytest.raises(InputError, match=f"cannot be {name}.*{reason}.*k.cl:4"):
            loaded.source(setting)


def test_helpers_and_other_kernels_are_followed(desk):
    source = """void meet(void) { barrier(CLK_LOCAL_MEM_FENCE); }
    int wrap(int at, int n) { while (at >= n) at -= n; return at; }
    __kernel void k(__global int *found, __global float *out) {
        for (int k = 0; k < 9; k++) meet();
        int i = get_global_id(0), at = 0;
        while (out[at] < i) at++;
        found[i] = at; }
    __kernel void use(__global int *where, __global float *out) { out[wrap(get_global_id(0), 3)] = out[where[0]]; }"""
    steps = [{"kernel": name, "args": ["found", "out"], "global": 4} for name in ("k", "use")]
    declined = {
        parameter.name: parameter.declined
        for parameter in desk.campaign(source, {"found": 4, "out": 4}, steps=steps).space.parameters
    }
    assert "barrier in line 1" in declined["k.cut-loop@4"]
    assert "out[where[0]] in line 8" in declined["k.cut-loop@6"]
    assert "out[wrap(" in declined["wrap.cut-loop@2"]


def test_a_function_has_to_return_something_after_a_cut(desk):
    source = "float f(int n) { for (float x = 0;; x++) if (x > n) return x; }\n" + kernel("out[i] = f(need);")
    with pytest.raises(InputError, match="returns no value after it"):
        desk.kernel(source).source("cut-loop=5")


def test_herding_needs_a_local_size(desk):
    with pytest.raises(InputError, match="has no `local`"):
        load(desk, "if (need) count = 1; out[i] = count;", local=None).source("herd-if=majority")


def test_an_aspect_always_gets_the_plain_cap_and_hears_what_is_declined(desk):
    desk.write("a.lara", "aspectdef A exec cutStragglers([5], 0.25); select if end apply exec herd(); end end")
    loaded = load(desk, f"{LOOPS['while']}\nif (i < n) out[i] = count;", aspect="a.lara")
    assert {parameter.name: set(parameter.choices) for parameter in loaded.space.parameters if parameter.choices} == {
        "k.cut-loop@4": {"5:1:keep", "5:1:run-out", "5:0.25:keep", "5:0.25:run-out"}
    }
    assert any("cannot be herded: it may be the bounds check" in warning for warning in loaded.summary().warnings)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("0", "from 1 to"), ("2.5", "from 1 to"), ("5, 90", "from 0 to 1"), ('5, 1, "x"', "run-out")],
)
def test_a_wrong_cut_is_refused_at_its_line(desk, arguments, cause):
    desk.write("a.lara", f"aspectdef A exec cutStragglers({arguments}); end")
    with pytest.raises(InputError, match=f"a.lara:1.*{cause}"):
        load(desk, SPIN, aspect="a.lara")


def test_the_profile_has_the_rounds_and_the_idle_lanes(lab):
    loaded = load(lab, f"{LOOPS['hint']}\nif (need > 50) count = 0; else count++;\nout[i] = count;")
    builds, memory = Builds(lab.device.context), loaded.memory()
    (original := Executable("it", loaded.woven(), loaded.problem.plan, builds, memory, SILENT)).run()
    loop, branch = DivergenceProfiler(loaded.problem, builds, memory, SILENT, original).divergence()
    groups, taken = ROUNDS.reshape(-1, loop.lanes), (NEEDS > 50).reshape(-1, loop.lanes)
    assert (loop.line, loop.visits, loop.rounds[:2], loop.rounds[4]) == (6, 4096, (0, np.sort(ROUNDS)[2047]), LIMIT)
    assert loop.idle == pytest.approx(1 - groups.mean() / groups.max(1).mean())
    assert loop.thresholds and all(np.median(ROUNDS) <= threshold < LIMIT for threshold in loop.thresholds)
    assert branch.taken == pytest.approx(taken.mean())
    assert branch.idle == pytest.approx(1 - len(taken) / (taken.any(1).sum() + (~taken).any(1).sum()))
