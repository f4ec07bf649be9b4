"""The program's own bytes: in its arrays, in buffers that stay mapped, and in buffers that it uses for other types."""

import numpy as np
import pytest

from .programs import around, exported, output_of, script

pytestmark = pytest.mark.slow

START = """
    import mmap, threading
    source = "kernel void scale(global double *x, global double *y) { int i = get_global_id(0); y[i] = 2 * x[i]; }"
    scale, flags, values = build(source).scale, cl.mem_flags, np.full(1024, 1.1)
    def run(x, y, items=1024, **keys):
        return scale(queue, (items,), None, x, y, **keys)
    def using(array):
        return cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=array)
    def mapped(buffer, how):
        return cl.enqueue_map_buffer(queue, buffer, how, 0, 1024, np.float64)[0]
    def show(*numbers):
        print(*map(float, numbers))
    x, y = buffer_of(values), buffer_of(np.zeros(1024))
    run(x, y)
    read(y)
"""
# All of them print the same with the variant, but for 2.2, which it rounds.
USES = {
    "a file that is only read stays as it is": """
    path = os.path.join(os.path.dirname(__file__), "input")
    values.tofile(path)
    for mode in ("r", "r+"):
        file = np.memmap(path, np.float64, mode)
        own = cl.Buffer(context, flags.USE_HOST_PTR | flags.READ_ONLY, hostbuf=file)
        run(own, y)
        show(read(y)[0], np.fromfile(path)[0])
    """,
    "a mapping is filled while another buffer is read": """
    own = using(values.copy())
    run(own, y)
    filled = mapped(own, cl.map_flags.WRITE)
    filled[:] = 100
    show(read(y)[0])
    filled.base.release(queue)
    run(own, y)
    show(read(y)[0])
    """,
    "buffers stay mapped": """
    a, b = (cl.Buffer(context, flags.ALLOC_HOST_PTR, 8192) for _ in range(2))
    given, got = mapped(a, cl.map_flags.WRITE), mapped(b, cl.map_flags.READ)
    for step in (1, 2, 3):
        given[:] = step
        run(a, b).wait()
        show(got[0])
    """,
    "the host uses its arrays after any kind of wait": """
    def by_map(event):
        mapped(y, cl.map_flags.READ).base.release(queue)
    def by_polling(event):
        queue.flush()
        while event.command_execution_status:
            pass
    def by_callback(event):
        called = threading.Event()
        event.set_callback(cl.command_execution_status.COMPLETE, lambda _: called.set())
        queue.flush()
        called.wait()
    def by_release(event):
        b.release()
        queue.finish()
    given, got = np.zeros(1024), np.zeros(1024)
    a, b = using(given), using(got)
    for step, wait in enumerate((by_map, by_polling, by_callback, by_release), 1):
        given[:] = step
        wait(run(a, b))
        show(got[0])
    """,
    "a buffer is used again for other types": """
    for written in (np.arange(1, 9, dtype=np.int32), np.linspace(1, 2, 8, dtype=np.float32)):
        run(x, y)
        cl.enqueue_copy(queue, y, written)
        show(*read(y, written.dtype)[:8])
    run(x, y)
    cl.enqueue_fill_buffer(queue, y, np.int32(7), 0, 64)
    build("kernel void count(global int *n) { n[get_global_id(0)]++; }").count(queue, (8,), None, y)
    show(*read(y, np.int32)[:8])
    """,
    "integers lie behind the kernel's values": """
    both = buffer_of(np.concatenate([np.zeros(1000), np.array([1, 2, -3, -4] * 12, np.int32).view(np.float64)]))
    run(x, both, 1000)
    show(read(both)[0], *read(both, np.int32)[-4:])
    """,
    "a kernel puts zeros where integers were": """
    target = buffer_of(np.arange(1, 1025))
    run(buffer_of(np.zeros(1024)), target)
    show(np.count_nonzero(read(target)))
    """,
    "the host fills the half of its array that a kernel does not read": """
    halves = np.ones(1024)
    own = using(halves)
    run(own, y, 512)
    halves[512:] = 7
    queue.finish()
    show(halves[0], halves[-1])
    """,
    "a launch waits for a user event, beside one that nothing waits for": """
    idle, gate, target = cl.UserEvent(context), cl.UserEvent(context), cl.Buffer(context, 0, 8192)
    run(buffer_of(values), target, wait_for=[gate])
    gate.set_status(cl.command_execution_status.COMPLETE)
    show(read(target)[0])
    """,
}


@pytest.fixture(scope="module")
def shipped(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    around(script(folder, runtime, START), "capture", "--out", folder / "captured")
    return exported(folder / "captured", folder / "shipped", runtime, "*=float")


@pytest.fixture(scope="module")
def program(runtime, tmp_path_factory):
    """One run has them all, each under its name."""
    body = START + "".join(f"\n    print({name!r}){use}" for name, use in USES.items())
    command = script(tmp_path_factory.mktemp("uses"), runtime, body)
    return command, output_of(command)


def test_a_variant_changes_only_what_its_kernel_computes(program, shipped):
    command, plain = program
    assert "2.2 1.1" in plain and "2.0\n4.0\n6.0\n8.0" in plain
    wanted = plain.replace("2.2", repr(float(2 * np.float32(1.1))))
    assert around(command, "apply", shipped).stdout.splitlines() == wanted.splitlines()


def test_a_capture_follows_them(program, tmp_path):
    command, plain = program
    done = around(command, "capture", "--kernel", "scale", "--out", tmp_path / "c")
    assert done.stdout == plain
    assert "bit for bit" in done.stderr
