"""One of the benchmark's kernels, and runs of both tuners on it: whole processes, with cold caches."""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from halfweave.campaign.walk import Call, Element
from halfweave.core.folder import Folder
from halfweave.core.variants import Variant
from halfweave.problem.problem import Problem
from halfweave.runner.environment import child_environment

from .. import common
from ..common import ROOT, cold_command

KERNELS = ROOT / "benchmarks" / "kernels"


class Trial(NamedTuple):
    variant: Variant
    error: float
    seconds: float  # of the kernel, or anything in proportion to that
    at: float  # seconds after the start of the process


class Run(NamedTuple):
    trials: list[Trial]
    seconds: float  # of the whole process


class Contest:
    def __init__(self, name: str, scratch: Path) -> None:
        self.name = name
        self._folder, self._scratch = KERNELS / name, scratch
        self._document = tomllib.loads((self._folder / "campaign.toml").read_text())
        self.budget: float = self._document["quality"]["budget"]
        self.space = self._problem(0).space

    def campaign(self, constants: Mapping[str, Any] = {}, **search: Any) -> Path:
        document = {
            **self._document,
            "source": str(self._folder / self._document["source"]),
            "constants": self._document["constants"] | dict(constants),
            "search": {"vectorize": False, "cheap_math": False, **search},  # the peer has neither
        }
        path = self._scratch / f"{self.name}.json"
        path.write_text(json.dumps(document))
        return path

    def tuned(self, **search: Any) -> Run:
        """A run of Halfweave. Its variants with half arithmetic or private sums are left out, as the peer has none."""

        def run() -> Any:
            results, seconds, _ = cold_command("tune", self.campaign(**search))
            return {"variants": results["variants"], "seconds": seconds}

        kept = self._kept("halfweave", search, run)
        trials = [
            Trial(Variant(formats=entry["formats"]), entry["error"], 1 / entry["speedup"]["value"], kept["seconds"])
            for entry in kept["variants"]
            if entry["status"] == "ok" and entry["arithmetic"] == "float" and not entry["parameters"]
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
        kept = self._kept("peer", {"strategy": strategy, "seed": seed}, lambda: self._run_peer(job))
        firsts: dict[str, Trial] = {}
        for entry in kept["trials"]:
            variant = Variant(formats={names[name]: format_ for name, format_ in entry["formats"].items()})
            firsts.setdefault(variant.key, Trial(variant, entry["error"], entry["seconds"], entry["at"]))
        return Run(list(firsts.values()), kept["seconds"])

    def _run_peer(self, job: dict[str, Any]) -> Any:
        """The peer is handed Halfweave's inputs ready-made, and its driver gets the same environment."""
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
                "out": str(folder / "trials.json"),
                "started": time.time(),
            }
            done = subprocess.run(
                [sys.executable, "-P", str(Path(__file__).with_name("peer_process.py"))],
                input=json.dumps(job),
                env=child_environment(folder) | {"XDG_CACHE_HOME": name},
                cwd=folder,
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode:
                sys.exit(done.stderr)
            return {"seconds": time.time() - job["started"], "trials": json.loads(Path(job["out"]).read_text())}

    def _problem(self, seed: int) -> Problem:
        return Problem.read(Folder(self._scratch), self.campaign(seed=seed).name, (), None)

    def _kept(self, tool: str, settings: Mapping[str, Any], run: Callable[[], Any]) -> Any:
        return common.kept("-".join(map(str, [self.name, tool, *settings.values()])), run)
