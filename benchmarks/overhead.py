"""An exhaustive campaign through the service takes at most 15% longer than `halfweave tune`."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import chain, permutations
from pathlib import Path

from tests.servers import serving, until
from tests.stores import new_store, postgres

from .common import ROOT, Figures

_TARGET = 1.15


def _seconds(*arguments: str | Path) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "halfweave", *arguments, "--json"], check=True, capture_output=True)
    return time.monotonic() - started


def _listed(times: Sequence[float]) -> str:
    return ", ".join(f"{seconds:.1f}" for seconds in times)


def run() -> Figures:
    """Both are whole commands, from their start to the printed results, with the device profiled before."""
    with tempfile.TemporaryDirectory() as name, postgres() as database:
        folder, case = Path(name), ROOT / "tests/cases/heat"
        for file in case.iterdir():
            (folder / file.name).write_bytes(file.read_bytes())
        campaign = folder / "campaign.toml"
        campaign.write_text(campaign.read_text() + '\n[search]\nstrategy = "exhaustive"\nreuse = false\n')
        _seconds("devices", "--profile")
        times: dict[str, list[float]] = {"tune": [], "SQLite": [], "PostgreSQL and Redis": []}
        # Every order once, since the machine's own speed drifts by more than the target allows.
        for number, kind in enumerate(chain.from_iterable(permutations(times))):
            if kind == "tune":
                times[kind].append(_seconds("tune", campaign))
                continue
            with (
                new_store(folder / f"data-{number}", None if kind == "SQLite" else database) as store,
                serving(store, env={"HALFWEAVE_LOG_LEVEL": "WARNING"}) as server,
            ):
                until(lambda: server.get("/devices"))
                flags = ("--server", server.address, "--token", server.token, "--wait")
                times[kind].append(_seconds("submit", campaign, *flags))
    alone = times.pop("tune")
    yield f"halfweave tune: {_listed(alone)} s", None
    for kind, served in times.items():
        ratio = statistics.median(own / tuned for own, tuned in zip(served, alone, strict=True))
        yield (
            f"halfweave submit --wait, on {kind}: {_listed(served)} s; the median ratio is {ratio:.2f}",
            ratio <= _TARGET,
        )
