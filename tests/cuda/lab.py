"""A lab whose kernels are CUDA, and run on the emulator."""

import json
import subprocess

import numpy as np

from halfweave.backends import nvrtc
from halfweave.core.folder import Folder
from halfweave.languages.cuda.headers import nvidia_folders
from halfweave.problem.source_file import SourceFile
from tests.support import Lab, Loaded, open_device, unavailable

ITEMS = 64
UNFUSED = ["--fmad=false"]


def emulator():
    return open_device("emulator") or unavailable("the emulator needs the cuda extra and a CPU runtime")


def half(values):
    return np.asarray(values).astype(np.float16).astype(np.float32)


def numbers(seed=0, shape=ITEMS):
    return np.random.default_rng(seed).uniform(0.5, 4, shape).astype(np.float32)


def nvcc(folder, *arguments):
    command = [nvidia_folders()[0].parent / "bin" / "nvcc", "-arch=sm_90", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


def ptx_of(campaign, *settings, arithmetic="float"):
    [woven] = campaign.woven(*settings, arithmetic=arithmetic).programs
    return nvrtc.compile(woven.standalone(), woven.build_words, woven.symbols, "compute_90").ptx


class CudaLab(Lab):
    def kernel(self, source, *options):
        self.write("k.cu", source)
        return Loaded(SourceFile(Folder(self.folder), "k.cu", options, self._macros), self.device)

    def campaign_file(self, source, buffers, /, args=None, grid=1, block=ITEMS, kernel="k", shared=None, **keys):
        """One launch, unless `steps` are given. A buffer may be an array; `out` is an output."""
        self.write("k.cu", source)
        tables = self.buffer_tables(buffers)
        passed = [name for name, table in tables.items() if "symbol" not in table] if args is None else args
        launch = {"kernel": kernel, "args": passed, "grid": grid, "block": block, "shared": shared}
        document = {"source": "k.cu", "options": UNFUSED, "buffers": tables, "steps": [launch], **keys}
        return self.write("campaign.json", json.dumps(document))
