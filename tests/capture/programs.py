"""Build and run host programs, with Halfweave and without."""

import os
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path

from halfweave.backends.opencl.installation import unlisted_drivers
from tests.support import halfweave, open_device

HOSTS = Path(__file__).with_name("hosts")
DRIVERS = {"OCL_ICD_FILENAMES": os.pathsep.join(unlisted_drivers())} if unlisted_drivers() else {}

_START = """\
import os, sys
import numpy as np
import pyopencl as cl
context = cl.Context(next(each for each in cl.get_platforms() if {platform!r} in each.name).get_devices()[:1])
queue = cl.CommandQueue(context)
def build(text, options=""):
    return cl.Program(context, "#pragma OPENCL FP_CONTRACT OFF\\n" + text).build(options)
def buffer_of(values):
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
def read(buffer, dtype=np.float64):
    values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
    cl.enqueue_copy(queue, values, buffer)
    return values
"""


def platform_of(runtime):
    return open_device(runtime).description.platform


def compiled(source, program, *options, library="OpenCL"):
    """It is linked with the loader that comes with Intel's runtime, if that is there."""
    libraries = Path(sysconfig.get_path("data"), "lib")
    linking = [f"-L{libraries}", f"-Wl,--disable-new-dtags,-rpath,{libraries}", f"-l{library}", "-pthread", "-lm"]
    compiler = "c++" if source.suffix == ".cpp" else "cc"
    subprocess.run([compiler, "-O2", *options, source, "-o", program, *linking], check=True)
    return program


def script(folder, runtime, body):
    """The command of a PyOpenCL program, which has a `context`, a `queue`, `build`, `buffer_of` and `read`."""
    path = folder / "program.py"
    path.write_text(_START.format(platform=platform_of(runtime)) + textwrap.dedent(body))
    return [sys.executable, path]


def output_of(command, env=None):
    environment = os.environ | DRIVERS | (env or {})
    return subprocess.run(command, capture_output=True, text=True, check=True, env=environment).stdout


def around(command, *words, env=None, **keys):
    return halfweave(*words, "--", *command, env=DRIVERS | (env or {}), **keys)


def exported(campaign, out, runtime, *settings):
    words = [word for setting in settings for word in ("--set", setting)]
    halfweave("export", campaign / "campaign.toml", "--out", out, "--device", runtime, *words)
    return out
