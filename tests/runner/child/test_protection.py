"""Checksums around a matrix product, judged by NumPy's product in extended precision."""

import numpy as np
import pytest

from halfweave.core.errors import InputError
from halfweave.core.formats import round_to
from halfweave.runner.child.execution.builds import Builds
from halfweave.runner.child.execution.errors import PassFailed
from halfweave.runner.child.execution.executable import Executable
from halfweave.runner.child.execution.memory import Memory
from halfweave.transforms.checksums.program import ChecksumProgram
from tests.support import SILENT, Lab, any_device

PROTECT = "protect-product=checksums"
SOURCE = """__kernel void k(__global const double *a, __global const double *b, __global double *out,
                double alpha, double beta, int n, int depth)
{
    int j = get_global_id(0), i = get_global_id(1);
    double sum = 0;
    for (int l = 0; l < depth; l++) {
        double left = A;
        sum += left * B;
    }
    out[i * n + j] = alpha * sum + beta * out[i * n + j];
}"""
FORMULA = "out = alpha * a @ b + beta * out"
ALPHA, BETA = 0.75, -0.5


class Product:
    def __init__(self, lab, sizes=(45, 70, 131), formula=FORMULA, transposed=False, source=SOURCE, beta=BETA):
        m, n, k = self.sizes = sizes
        self.transposed, self.device = transposed, lab.device
        reads = (
            ("a[l * get_global_size(1) + i]", "b[j * depth + l]")
            if transposed
            else ("a[i * depth + l]", "b[l * n + j]")
        )
        order = -1 if transposed else 1
        buffers = {"a": {"shape": [m, k][::order]}, "b": {"shape": [k, n][::order]}, "out": {"shape": [m, n]}}
        lab.write("a.lara", f'aspectdef A exec protect("{formula}"); end')
        text = source.replace("= A;", f"= {reads[0]};").replace("* B;", f"* {reads[1]};")
        self.loaded = lab.campaign(text, buffers, args=[*buffers, ALPHA, beta, n, k], size=[n, m], aspect="a.lara")
        self.builds = Builds(lab.device.context) if lab.device else None

    def on(self, woven, a, b, c):
        arrays = {"a": a.T if self.transposed else a, "b": b.T if self.transposed else b, "out": c}
        memory = Memory(
            self.device, self.loaded.problem.plan, {name: {(): values.ravel()} for name, values in arrays.items()}
        )
        return Executable("it", woven, self.loaded.problem.plan, self.builds, memory, SILENT)

    def normal(self, random):
        m, n, k = self.sizes
        return [random.normal(size=shape) for shape in ((m, k), (k, n), (m, n))]

    def awkward(self, random, number, decades):
        """Rows, columns and terms of very different sizes, and the values whose rounding errors are most alike."""
        (m, n, k), (a, b, c) = self.sizes, self.normal(random)
        rows, columns, inner = (10 ** random.uniform(-decades, decades, size) for size in ((m, 1), (1, n), k))
        signs, value = (-1.0) ** np.arange(k), random.uniform(0.1, 1)
        return [
            (a, b, c),
            (a * rows, b * columns, c * rows * columns),
            (a * inner, b / inner[:, None], c),
            (a * inner, b * inner[:, None], c * rows),
            (np.full_like(a, value), np.full_like(b, 0.3), np.full_like(c, 0.1)),
            (np.full_like(a, value) * signs, 1 + b / 1000, 0 * c),
            (np.abs(a) + 10, np.abs(b), c),
            (a * (random.random(a.shape) < 0.03), b * 10.0**-decades, 0 * c),
            (a * 10.0 ** (-2.5 * decades), b * 10.0 ** (-2 * decades), 0 * c),
            (a * 10.0 ** (2 * decades), b * 10.0 ** (2 * decades), c),
        ][number % 10]


def exact(a, b, c, format_):
    a, b, c = (round_to(matrix, format_).astype(np.longdouble) for matrix in (a, b, c))
    return ALPHA * a @ b + BETA * c


def output(executable, flips=()):
    executable.protector.flips = lambda *_: flips
    return executable.checked_outputs()["out"][()].astype(np.float64)


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    return Product(Lab(tmp_path_factory.mktemp("product"), any_device()))


def flipped(values, at, bit, format_):
    value = round_to(values[at : at + 1], format_)
    with np.errstate(invalid="ignore"):
        return float((value.view(f"u{value.itemsize}") ^ np.array(1 << bit, f"u{value.itemsize}")).view(value.dtype)[0])


@pytest.mark.slow
def test_a_thousand_faults_above_the_threshold_are_corrected_and_the_others_are_small(product):
    random, woven, above, worst = np.random.default_rng(1), product.loaded.woven("*=float", PROTECT), 0, 0
    while above < 1000:
        matrices = product.normal(random)
        executable, wanted = product.on(woven, *matrices), exact(*matrices, "float").ravel()
        rms, clean = float(np.sqrt(np.mean(wanted**2))), output(executable)
        limit = executable.protector.survey(executable.run).unseen
        for at, bit in zip(random.integers(clean.size, size=200), random.integers(32, size=200), strict=True):
            got = output(executable, [(int(at), int(bit))])
            assert (np.delete(got, at) == np.delete(clean, at)).all() and not executable.protector.counts["repeats"]
            if not abs(flipped(clean, at, bit, "float") - clean[at]) < limit * rms:
                above += 1
                assert abs(got[at] - wanted[at]) <= 2**-24 * abs(wanted[at]) + 1e-12
            worst = max(worst, abs(got[at] - clean[at]) / rms)
        assert 0 < worst < 1e-3 and limit < 1e-3


MIXES = {
    "double": ([], "float", 60),
    "float": (["*=float"], "float", 9),
    "half": (["*=half"], "float", 1.2),
    "half arithmetic": (["*=half"], "half", 1.2),
    "bfloat16": (["*=bfloat16"], "float", 9),
    "half matrices": (["*=float", "a=half", "b=half", "out=half"], "float", 1.2),
    "half operand": (["*=float", "k.left=half", "k.alpha=bfloat16"], "float", 2),
    "half sum": (["k.sum=half"], "float", 2),
}


@pytest.mark.parametrize("mix", MIXES)
@pytest.mark.slow
def test_a_thousand_clean_runs_raise_no_alarm(product, mix):
    settings, arithmetic, decades = MIXES[mix]
    random, woven = np.random.default_rng(2), product.loaded.woven(*settings, PROTECT, arithmetic=arithmetic)
    for number in range(-(-1000 // len(MIXES))):
        (executable := product.on(woven, *product.awkward(random, number, decades))).run()
        assert (executable.protector.counts["faults"], executable.protector.counts["repeats"]) == (0, 0), number
    # The same checksums do see a fault.
    executable = product.on(woven, *product.normal(random))
    clean, format_ = output(executable), woven.for_runner(ChecksumProgram)[0].formats[2]
    at, bit = int(np.argmin(abs(abs(clean) - 1.5))), {"double": 62, "float": 30}.get(format_, 14)
    assert output(executable, [(at, bit)])[at] == pytest.approx(clean[at], abs=1)


def test_a_fault_among_small_values_shows_in_its_row_alone(product):
    a, b, c = product.normal(np.random.default_rng(3))
    a[5], c[5] = a[5] * 1e-9, 0
    executable, at = product.on(product.loaded.woven("*=float", PROTECT), a, b, c), 5 * 70 + 9
    assert output(executable, [(at, 22)])[at] == pytest.approx(float(exact(a, b, c, "float").flat[at]), rel=1e-6, abs=0)


def test_a_few_faults_are_corrected_and_many_have_the_product_repeated(lab):
    # More than one tile each way, and sides that are no multiples of 8.
    product = Product(lab, (67, 1030, 9), "out = beta * out + alpha * (a.T @ b.T)", transposed=True)
    executable = product.on(product.loaded.woven("*=float", PROTECT), *product.normal(np.random.default_rng(4)))
    clean = output(executable)
    few = [(3, 30), (1029, 31), (66 * 1030 + 3, 29), (67 * 1030 - 1, 25)]
    np.testing.assert_allclose(output(executable, few), clean, atol=1e-5)
    assert executable.protector.counts == {"products": 1, "injected": 4, "faults": 4, "replaced": 4}
    np.testing.assert_array_equal(output(executable, [(1031 * at, 30) for at in range(20)]), clean)
    assert executable.protector.counts["repeats"] == 1


@pytest.mark.parametrize("settings", [["out=half"], ["out=half", "k.out.sum=float"]])
def test_a_sum_in_the_result_itself_counts_unless_it_is_private(desk, settings):
    source = SOURCE.replace("sum += left", "out[i * n + j] += left").replace("out[i * n + j] = alpha", "//")
    text = Product(desk, source=source, formula="out += a @ b").loaded.woven(*settings, PROTECT).added["k_checksums.cl"]
    assert f"#define SUM_UNIT {2.0 ** (-24 if settings[1:] else -11)}".encode() in text


def test_a_cast_to_float_is_rounding_and_an_old_result_that_beta_drops_may_be_nan(tmp_path):
    source = SOURCE.replace("left * B", "(float)left * B").replace("beta * out[i * n + j]", "(beta != 0 ? out[0] : 0)")
    product = Product(Lab(tmp_path, any_device()), source=source, beta=0)
    a, b, c = product.normal(np.random.default_rng(6))
    clean = output(executable := product.on(product.loaded.woven(PROTECT), a, b, c * np.nan))
    assert not executable.protector.counts["faults"]
    np.testing.assert_allclose(output(executable, [(77, 61)]), clean, atol=1e-4)


def test_a_formula_that_the_kernel_does_not_compute_is_found_out(tmp_path):
    product = Product(Lab(tmp_path, any_device()), formula="out = alpha * a @ b")
    with pytest.raises(PassFailed, match=r"does not compute `out = alpha \* a @ b`"):
        product.on(product.loaded.woven(PROTECT), *product.normal(np.random.default_rng(5))).run()


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("out = a @ bb", "unknown parameter 'bb'; did you mean 'b'"),
        ("out = a.T @ b", "131 × 45 times 131 × 70 does not give 45 × 70"),
        ("out = a @ b + a", "write it as in"),
        ("out = n * a @ b", "'n' is neither"),
        ("a = out @ b", "not const"),
        ("out =", "write it as in"),
    ],
)
def test_a_wrong_formula_is_refused_at_its_line(desk, formula, cause):
    with pytest.raises(InputError, match=f"a.lara:1.*{cause}"):
        Product(desk, formula=formula)
