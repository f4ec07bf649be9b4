"""One of the benchmark's kernels, and runs of both tuners on it: whole processes, with cold caches."""

import json
import math
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halfweave.campaign.walk import Call, Element
from halfweave.core.folder import Folder
from halfweave.core.variants import Variant
from halfweave.problem.problem import Problem
from halfweave.runner.environment import child_environment

from .. import common
from ..common import ROOT, cold_command, variant_of

KERNELS = ROOT / "benchmarks" / "kernels"


class Trial(NamedTuple):
    variant: Variant
    error: float
    seconds: float  # of the kernel, or anything in proportion to that
    at: float  # seconds after the start of the process


class Run(NamedTuple):
    trials: list[Trial]
    seconds: float  # of the whole process


def run_of(variants: Iterable[Any], seconds: float) -> Run:
    """From the entries in Halfweave's results, all of which count as found at its end."""
    trials = [
        Trial(variant_of(entry), entry["error"], 1 / entry["speedup"]["value"], seconds)
        for entry in variants
        if entry["status"] == "ok"
    ]
    return Run(trials, seconds)


def _run_job(words: list[str], job: dict[str, Any], scratch: Path, working_folder: Path) -> Any:
    out, started = scratch / "trials.json", time.time()
    done = subprocess.run(
        [sys.executable, *words],
        input=json.dumps(job | {"out": str(out), "started": started}),
        env=child_environment(scratch) | {"XDG_CACHE_HOME": str(scratch)},
        cwd=working_folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return {"seconds": time.time() - started, "trials": json.loads(out.read_text())}


class Contest:
    def __init__(self, name: str, scratch: Path, folder: Path = KERNELS) -> None:
        self.name = name
        self._folder, self._scratch = folder / name, scratch
        self._document = tomllib.loads((self._folder / "campaign.toml").read_text())
        problem = self._problem(0)
        self.space = problem.space
        self.budget = problem.plan.campaign.quality.goal.budget or math.inf

    def campaign(self, constants: Mapping[str, Any] = {}, **search: Any) -> Path:
        document = {
            **self._document,
            "source": str(self._folder / self._document["source"]),
            "constants": self._document["constants"] | dict(constants),
            "search": {"vectorize": False, "cheap_math": False, **search},  # Kernel Tuner has neither
        }
        path = self._scratch / f"{self.name}.json"
        path.write_text(json.dumps(document))
        return path

    def tuned_by_default(self, seed: int) -> Run:
        """A run of Halfweave with all that it tries by default."""

        def run() -> Any:
            return cold_command("tune", self.campaign(seed=seed, vectorize=True, cheap_math=True))[:2]

        results, seconds = self._kept("defaults", {"seed": seed}, run)
        return run_of(results["variants"], seconds)

    def tuned(self, **search: Any) -> Run:
        """A run of Halfweave. Variants with half arithmetic or private sums are left out: Kernel Tuner has none."""

        def run() -> Any:
            results, seconds, _ = cold_command("tune", self.campaign(**search))
            return {"variants": results["variants"], "seconds": seconds}

        kept = self._kept("halfweave", search, run)
        plain = [entry for entry in kept["variants"] if entry["arithmetic"] == "float" and not entry["parameters"]]
        return run_of(plain, kept["seconds"])

    def tuned_by_peer_on_passes(self, strategy: str, seed: int, seconds: float) -> Run:
        """A run of Kernel Tuner on a campaign of any number of launches."""
        job = {"campaign": str(self.campaign(seed=seed)), "strategy": strategy, "seed": seed, "seconds": seconds}

        def run() -> Any:
            with tempfile.TemporaryDirectory() as folder:
                return _run_job(["-m", f"{__package__}.peer_on_passes"], job, Path(folder), ROOT)

        kept = self._kept("peer", {"strategy": strategy, "seed": seed, "seconds": round(seconds)}, run)
        trials = [
            Trial(Variant(formats=entry["formats"]), entry["error"], entry["seconds"], entry["at"])
            for entry in kept["trials"]
        ]
        return Run(trials, kept["seconds"])

    def tuned_by_peer(
        self, platform: str, strategy: str, seed: int, seconds: float, ties: Mapping[str, str] = {}
    ) -> Run:
        """A run of Kernel Tuner. `ties` gives sites that take another's format."""
        names = {site.name.rpartition(".")[2]: site.name for site in self.space.sites}
        job = {
            "groups": {name: ties.get(name, name) for name in names},
            "platform": platform,
            "strategy": strategy,
            "seed": seed,
            "seconds": seconds,
        }
        settings = {"strategy": strategy, "seed": seed, "seconds": round(seconds)}
        kept = self._kept("peer", settings, lambda: self._run_peer(job))
        firsts: dict[str, Trial] = {}
        for entry in kept["trials"]:
            variant = Variant(formats={names[name]: format_ for name, format_ in entry["formats"].items()})
            firsts.setdefault(variant.key, Trial(variant, entry["error"], entry["seconds"], entry["at"]))
        return Run(list(firsts.values()), kept["seconds"])

    def _run_peer(self, job: dict[str, Any]) -> Any:
        """Kernel Tuner is handed Halfweave's inputs ready-made, and its driver gets the same environment."""
        plan = self._problem(job["seed"]).plan
        assert plan.unrolled is not None
        [call] = plan.unrolled[0]
        assert isinstance(call, Call)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            arrays = {name: input_.data().get((), np.zeros(plan.count(name))) for name, input_ in plan.inputs.items()}
            np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
            job |= {
                "kernel": call.kernel,
                "source": (KERNELS / "peer.h").read_text() + (self._folder / "peer.cl").read_text(),
                "arguments": [
                    given.data[()].item() if isinstance(given, Element) else given for given in call.arguments
                ],
                "global": call.global_,
                "local": call.local,
                "outputs": plan.outputs,
                "budget": self.budget,
                "arrays": str(folder / "arrays.npz"),
            }
            return _run_job(["-P", str(Path(__file__).with_name("peer_process.py"))], job, folder, folder)

    def _problem(self, seed: int) -> Problem:
        return Problem.read(Folder(self._scratch), self.campaign(seed=seed).name, (), None)

    def _kept(self, tool: str, settings: Mapping[str, Any], run: Callable[[], Any]) -> Any:
        return common.kept("-".join(map(str, [self.name, tool, *settings.values()])), run)
