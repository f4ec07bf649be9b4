"""What functions read and change, which decides purity and private sums."""

from halfweave.languages.opencl.frontend import OpenCLFrontend
from halfweave.source.dependence.effects import FunctionEffects
from tests.source.parsing import sources_of, tree_of


def test_a_function_is_pure_if_it_and_its_callees_change_nothing(tmp_path):
    tree = tree_of(
        tmp_path,
        """
        typedef struct { float *p; } Holder;
        float computes(float x) { x += 1; return sqrt(x); }
        float reads(__global const float *p) { return computes(p[0]); }
        float may_write(float *p) { return p[0]; }
        float may_write_through_field(Holder h) { return h.p[0]; }
        void waits(void) { barrier(CLK_LOCAL_MEM_FENCE); }
        float calls_one_that_waits(float x) { waits(); return x; }
        float undefined(float x);
        """,
    )
    effects = FunctionEffects(OpenCLFrontend())
    assert [function.name for function in tree.functions if effects.is_pure(function)] == ["computes", "reads"]


def test_a_barrier_in_a_function_after_the_kernel_rules_out_a_private_sum(tmp_path):
    text = """
        float term(int j);
        __kernel void k(__global float *y) {{ for (int j = 0; j < 8; j++) y[get_global_id(0)] += term(j); }}
        void pause(void) {{ {} }}
        float term(int j) {{ pause(); return j; }}
        """
    assert len(sources_of(tmp_path, text.format("")).programs[0].sums) == 1
    assert sources_of(tmp_path, text.format("barrier(CLK_GLOBAL_MEM_FENCE);")).programs[0].sums == []
