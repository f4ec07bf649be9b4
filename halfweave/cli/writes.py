"""Write a command's files so that one that fails stops neither the others nor the printing of the results."""

import sys
from collections.abc import Callable
from pathlib import Path

from halfweave.core.errors import HalfweaveError

from .output import note, tell_error


class Writes:
    """Write before printing the results, which a closed pipe can end, and tell of it afterwards."""

    def __init__(self) -> None:
        self._errors: dict[Path, HalfweaveError | None] = {}

    def attempt(self, path: Path, write: Callable[[Path], None]) -> None:
        try:
            write(path)
        except HalfweaveError as error:
            self._errors[path] = error
        else:
            self._errors[path] = None

    def tell(self) -> None:
        """This ends the process if any write has failed."""
        statuses = []
        for path, error in self._errors.items():
            if error is None:
                note(f"Wrote {path}")
            else:
                tell_error(error)
                statuses.append(error.exit_status)
        if statuses:
            sys.exit(max(statuses))
