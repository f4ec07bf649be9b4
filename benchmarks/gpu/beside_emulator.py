"""A CUDA campaign's outputs on a GPU against the emulator's, as declared and with every site in half."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from halfweave.core.arrays import Array

_VARIANTS = {"the original": (), "all in half": ("--set", "*=half")}
# Fusing, the order of atomic sums and approximate instructions all differ. That may move a value by a few of its last
# bits, which has to stay well under what the variant's own rounding does, or under float's rounding for the original.
_SHARE_OF_ERROR, _LEAST_ALLOWED = 0.5, 1e-5


class Run(NamedTuple):
    error: float
    values: Array  # of all outputs


def run(campaign: str, settings: tuple[str, ...], device: str) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        saved = Path(scratch, "outputs.npz")
        words = ["run", campaign, *settings, "--device", device, "--save", str(saved), "--json"]
        done = subprocess.run([sys.executable, "-m", "halfweave", *words], stdout=subprocess.PIPE, check=True)
        with np.load(saved) as outputs:
            values = np.concatenate([outputs[name].astype(np.float64).ravel() for name in sorted(outputs)])
    return Run(json.loads(done.stdout)["error"], values)


def agree(title: str, on_gpu: Run, emulated: Run) -> bool:
    same = np.mean(on_gpu.values == emulated.values)
    apart = float(np.linalg.norm(on_gpu.values - emulated.values) / np.linalg.norm(on_gpu.values))
    print(
        f"{title}: {same:.2%} of {on_gpu.values.size:,} values are equal, and they are {apart:.1e} apart (nrmse)."
        f" Its error is {on_gpu.error:.3e} on the GPU, and {emulated.error:.3e} on the emulator.",
        flush=True,
    )
    return apart <= max(_SHARE_OF_ERROR * on_gpu.error, _LEAST_ALLOWED)


def at_smallest_size(campaign: Path, scratch: Path) -> str:
    """A copy whose sizes do not follow the device, so that both get the same inputs."""
    copy = shutil.copytree(campaign.parent, scratch / "campaign") / campaign.name
    copy.write_text(copy.read_text().replace("device_items", "0"))
    return str(copy)


def main(campaign: str, device: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        copy = at_smallest_size(Path(campaign), Path(scratch))
        verdicts = [
            agree(title, run(copy, settings, device), run(copy, settings, "emulator"))
            for title, settings in _VARIANTS.items()
        ]
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
