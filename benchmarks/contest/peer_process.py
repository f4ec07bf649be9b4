"""What a user of Kernel Tuner would write. It runs as a process of its own, on a job that `peer` describes."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
import pyopencl as cl
from kernel_tuner.accuracy import AccuracyObserver, TunablePrecision

FORMATS = ["double", "float", "half"]
FAILED = 1e30


def nrmse(reference: Any, got: Any) -> float:
    error = float(np.linalg.norm(got - reference) / np.linalg.norm(reference))
    return error if error < FAILED else FAILED


def main(job: dict[str, Any]) -> None:
    arrays, groups = np.load(job["arrays"]), job["groups"]
    arguments = [
        TunablePrecision(f"T_{groups[given]}", arrays[given], FORMATS) if isinstance(given, str) else np.int32(given)
        for given in job["arguments"]
    ]
    blocks = {f"block_size_{axis}": [size] for axis, size in zip("xyz", job["local"], strict=False)}
    parameters: dict[str, list[Any]] = {f"T_{group}": FORMATS for group in groups.values()} | blocks
    ties = "".join(f"#define T_{site} T_{group}\n" for site, group in groups.items() if site != group)
    problem = (job["kernel"], ties + job["source"], tuple(job["global"]), arguments)
    platform = [platform.name.strip() for platform in cl.get_platforms()].index(job["platform"])
    where = {"lang": "OpenCL", "platform": platform, "quiet": True}
    in_double = kernel_tuner.run_kernel(*problem, {name: values[0] for name, values in parameters.items()}, **where)

    goal: dict[str, Any] = {"objectives": {"time": False, "error": False}}
    if job["strategy"] not in ("nsga2", "nsga3"):
        # The other strategies lower one figure: here the time, with a penalty for missing the budget.
        penalised = {"cost": lambda result: result["time"] * (1 + max(result["error"] / job["budget"] - 1, 0) ** 0.5)}
        goal = {"metrics": penalised, "objective": "cost", "objective_higher_is_better": False}
    options = {"time_limit": job["seconds"], "max_fevals": 10**6}
    if job["strategy"] == "random_sample":
        options["fraction"] = 1.0
    results, _ = kernel_tuner.tune_kernel(
        *problem,
        parameters,
        answer=[
            output if name in job["outputs"] else None for name, output in zip(job["arguments"], in_double, strict=True)
        ],
        observers=[AccuracyObserver(nrmse)],
        strategy=job["strategy"],
        strategy_options=options,
        # Without it, a strategy that comes back to a configuration would measure it again.
        cache=str(Path(job["out"]).with_name("cache.json")),
        seed=job["seed"],
        **goal,
        **where,
    )
    trials = [
        {
            "formats": {site: result[f"T_{group}"] for site, group in groups.items()},
            "seconds": result["time"] / 1e3,
            "error": result["error"],
            "at": datetime.fromisoformat(result["timestamp"]).timestamp() - job["started"],
        }
        for result in results
        if "__error__" not in result
    ]
    Path(job["out"]).write_text(json.dumps(trials))


if __name__ == "__main__":
    main(json.loads(sys.stdin.read()))
