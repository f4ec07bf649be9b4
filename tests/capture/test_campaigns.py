"""What a capture writes, and what it refuses."""

import tomllib

import numpy as np
import pytest

from tests.support import first_runtime, halfweave

from .programs import HOSTS, around, compiled, output_of, platform_of, script

pytestmark = pytest.mark.slow

PING_PONG = """
    program = build('''
        kernel void advance(global const double *now, global double *next, int step)
        { int i = get_global_id(0); next[i] = now[i] + step; }
        kernel void halve(global double *values) { values[get_global_id(0)] /= 2; }''')
    advance, halve = program.advance, program.halve
    now, following = buffer_of(np.arange(64) / 7), buffer_of(np.zeros(64))
    for step in range(STEPS):
        advance(queue, (64,), None, now, following, np.int32(step))
        now, following = following, now
    halve(queue, (64,), None, now)
    print(read(now).tolist())
"""


def ping_pong(folder, runtime, steps, end=""):
    return script(folder, runtime, PING_PONG.replace("STEPS", str(steps)) + end)


def outputs_of(campaign, runtime, folder):
    halfweave("run", campaign, "--device", runtime, "--save", folder / "outputs.npz")
    with np.load(folder / "outputs.npz") as arrays:
        return [values.tolist() for values in arrays.values()]


def after(steps):
    values = np.arange(64) / 7
    for step in range(steps):
        values = values + step
    return values


def test_a_loop_is_folded_and_its_buffers_are_named_after_parameters(runtime, tmp_path):
    around(ping_pong(tmp_path, runtime, 2001), "capture", "--out", tmp_path / "c")
    text = (tmp_path / "c" / "campaign.toml").read_text()
    assert len(text.splitlines()) < 25
    assert tomllib.loads(text)["buffers"].keys() == {"now", "next"}
    assert outputs_of(tmp_path / "c" / "campaign.toml", runtime, tmp_path) == [(after(2001) / 2).tolist()]


def test_a_stretch_starts_from_what_the_device_held_then(runtime, tmp_path):
    done = around(ping_pong(tmp_path, runtime, 50), "capture", "--launches", "11-20", "--out", tmp_path / "c")
    assert "Captured 10 launches" in done.stderr and "bit for bit" in done.stderr
    assert after(20).tolist() in outputs_of(tmp_path / "c" / "campaign.toml", runtime, tmp_path)


def test_one_kernel_goes_into_one_file(runtime, tmp_path):
    done = around(ping_pong(tmp_path, runtime, 5), "capture", "--kernel", "halve", "--out", tmp_path / "c.zip")
    assert "Captured 1 launch of 1 kernel" in done.stderr
    assert outputs_of(tmp_path / "c.zip", runtime, tmp_path) == [(after(5) / 2).tolist()]


def test_the_exit_status_and_the_output_are_the_programs(runtime, tmp_path):
    command = ping_pong(tmp_path, runtime, 3, "    print(sys.argv[1:]); sys.exit(7)\n")
    done = around([*command, "--json", "--"], "capture", "--out", tmp_path / "c", status=7)
    assert done.stdout == f"{(after(3) / 2).tolist()}\n['--json', '--']\n"
    assert (tmp_path / "c" / "campaign.toml").exists()


def test_an_edited_capture_is_not_written_over(runtime, tmp_path):
    command = ping_pong(tmp_path, runtime, 3)
    around(command, "capture", "--out", tmp_path / "c")
    with (tmp_path / "c" / "campaign.toml").open("a") as file:
        file.write("# mine\n")
    done = around(command, "capture", "--out", tmp_path / "c", status=2)
    assert "a capture did not leave there" in done.stderr and done.stdout == ""


REFUSED = {
    "no source to rewrite": """
        built = build("kernel void k(global double *x) { x[0] *= 2; }")
        x = buffer_of(np.ones(1))
        cl.Program(context, context.devices, built.binaries).build().k(queue, (1,), None, x)
        print(read(x))
    """,
    "shared virtual memory": """
        x = cl.csvm_empty(context, 1, np.float64)
        build("kernel void k(global double *x) { x[0] = 2; }").k(queue, (1,), None, cl.SVM(x))
        queue.finish()
        print("done")
    """,
    "wait for a user event": """
        x, values, later = buffer_of(np.ones(1)), np.zeros(1), cl.UserEvent(context)
        build("kernel void k(global double *x) { x[0] *= 2; }").k(queue, (1,), None, x, wait_for=[later])
        reading = cl.enqueue_copy(queue, values, x, is_blocking=False)
        later.set_status(cl.command_execution_status.COMPLETE)
        queue.finish()
        print(values)
    """,
    "made no OpenCL kernel": "print('nothing')",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_captured_is_named_and_the_program_runs_to_its_end(runtime, tmp_path, cause):
    command = script(tmp_path, runtime, REFUSED[cause])
    done = around(command, "capture", "--out", tmp_path / "c", status=2)
    assert cause in done.stderr
    assert done.stdout == output_of(command)
    assert not (tmp_path / "c").exists()


def test_a_replay_that_differs_says_where(runtime, tmp_path):
    command = script(
        tmp_path,
        runtime,
        """
        values = np.ones(1024)
        x = cl.Buffer(context, cl.mem_flags.ALLOC_HOST_PTR | cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
        twice = build("kernel void twice(global double *x) { x[get_global_id(0)] *= 2; }").twice
        twice(queue, (1024,), None, x)
        mapped, _ = cl.enqueue_map_buffer(queue, x, cl.map_flags.READ, 0, 1024, np.float64)
        mapped[5] = 50  # against its promise to read only
        mapped.base.release(queue)
        twice(queue, (1024,), None, x)
        read(x)
        """,
    )
    done = around(command, "capture", "--out", tmp_path / "c")
    assert "after launch 2, of 'twice': x[5] is 4.0, where the program read 100.0" in done.stderr


def test_a_program_that_opens_opencl_at_run_time(runtime, tmp_path):
    command = [compiled(HOSTS / "opening.c", tmp_path / "opening", library="dl"), platform_of(runtime)]
    done = around(command, "capture", "--out", tmp_path / "c")
    assert done.stdout == "6\n" and "bit for bit" in done.stderr
    assert outputs_of(tmp_path / "c" / "campaign.toml", runtime, tmp_path) == [[6]]


def test_an_image_is_written_again_and_one_buffer_carries_two_kernels_results(runtime, tmp_path):
    body = """
        program = build('''
            kernel void look(read_only image2d_t picture, global double *out)
            { int i = get_global_id(0); out[i] = read_imagef(picture, (int2)(i % 2, i / 2)).x; }
            kernel void count(global double *out) { out[get_global_id(0)] = get_global_id(0); }''')
        look, out = program.look, buffer_of(np.zeros(4))
        picture = cl.image_from_array(context, np.ones((2, 2), np.float32), 1)
        for start in (10, 20):
            cl.enqueue_copy(queue, picture, np.arange(start, start + 4, dtype=np.float32), origin=(0, 0), region=(2, 2))
            look(queue, (4,), None, picture, out)
            read(out)
        program.count(queue, (4,), None, out)
        read(out)
    """
    assert "bit for bit" in around(script(tmp_path, runtime, body), "capture", "--out", tmp_path / "c").stderr
    assert sorted(outputs_of(tmp_path / "c" / "campaign.toml", runtime, tmp_path)) == [[0, 1, 2, 3], [20, 21, 22, 23]]


def test_a_signal_ends_the_program_and_leaves_no_campaign(runtime, tmp_path):
    end = "    import time; os.kill(os.getppid(), 15); time.sleep(60)\n"
    around(ping_pong(tmp_path, runtime, 3, end), "capture", "--out", tmp_path / "c", status=143)
    assert not (tmp_path / "c").exists()


def test_a_launch_that_takes_longer_than_the_default_timeout(tmp_path):
    body = """
        import time
        source = "kernel void slow(global float *x, long n) { float v = x[0]; while (n--) v = 1 / (1 + v); x[1] = v; }"
        slow, x = build(source).slow, buffer_of(np.ones(2, np.float32))
        def seconds_for(rounds):
            started = time.monotonic()
            slow(queue, (1,), None, x, np.int64(rounds)).wait()
            return time.monotonic() - started
        seconds_for(round(11 / min(seconds_for(10**7) for _ in range(5)) * 10**7))
        read(x)
    """
    done = around(script(tmp_path, first_runtime(), body), "capture", "--out", tmp_path / "c")
    assert "bit for bit" in done.stderr
    assert tomllib.loads((tmp_path / "c" / "campaign.toml").read_text())["search"]["timeout"] > 10


def test_a_program_that_reads_only_a_flag_is_told_that_its_values_go_unscored(tmp_path):
    body = """
        x, flag = buffer_of(np.ones(4)), buffer_of(np.zeros(1, np.int32))
        build("kernel void k(global double *x, global int *ok) { *ok = (*x *= 3) > 0; }").k(queue, (1,), None, x, flag)
        read(flag, np.int32)
    """
    done = around(script(tmp_path, first_runtime(), body), "capture", "--out", tmp_path / "c")
    assert "reads back only integers, so the error does not cover the values in x" in done.stderr


def test_an_optional_buffer_stays_null_and_what_the_host_wrote_is_no_output(tmp_path):
    body = """
        source = "kernel void k(global double *y, global double *by) { y[get_global_id(0)] *= by ? *by : 3; }"
        y = buffer_of(np.ones(8))
        build(source).k(queue, (6,), None, y, None)
        start = np.empty(6)
        cl.enqueue_copy(queue, start, y)
        cl.enqueue_copy(queue, y, np.arange(6.0))  # as a pool hands the buffer out again
        cl.enqueue_copy(queue, start, y)
    """
    runtime = first_runtime()
    assert "bit for bit" in around(script(tmp_path, runtime, body), "capture", "--out", tmp_path / "c").stderr
    assert outputs_of(tmp_path / "c" / "campaign.toml", runtime, tmp_path) == [[3] * 6]
