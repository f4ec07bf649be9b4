import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
# Each figure in words, and whether it meets its target, if it has one.
Figures = Iterator[tuple[str, bool | None]]


def timed_command(*arguments: str | Path, environment: dict[str, str] | None = None) -> tuple[Any, float]:
    """A command's JSON, and its time from the start of the process to its end."""
    started = time.monotonic()
    command = [sys.executable, "-m", "halfweave", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout), time.monotonic() - started
