"""How commands print: results to standard output, and notes, warnings and progress to standard error."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from halfweave.core.errors import HalfweaveError

INTERRUPTED = 130  # the exit status after Ctrl-C, as shells have it


def _console(*, stderr: bool) -> Console:
    # Users' text must not be read as markup. And a pipe has no width to fold tables for.
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if is_terminal else 200)


_stdout, _stderr = _console(stderr=False), _console(stderr=True)


def printable(text: str) -> str:
    """Escape control characters, since names come from users' files, and a terminal would obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(text: str, *, style: str = "") -> None:
    _stdout.print(printable(text), style=style, soft_wrap=True)


def say_figure(before: str, figure: str, after: str, *, style: str) -> None:
    _stdout.print(Text.assemble(printable(before), (printable(figure), style), printable(after)), soft_wrap=True)


def note(text: str) -> None:
    _stderr.print(printable(text), soft_wrap=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        _stderr.print(printable(f"warning: {warning}"), style="yellow", soft_wrap=True)


def tell_error(error: HalfweaveError) -> None:
    _stderr.print(printable(f"error: {error}"), style="red", soft_wrap=True)


def fail(error: HalfweaveError, *, as_json: bool) -> NoReturn:
    tell_error(error)
    try:
        if as_json:
            print_json({"error": {"place": error.place, "cause": error.cause}})
        sys.stdout.flush()
    except OSError:
        # Standard output may be on the disk that is full. Python would try it again as it ends, and exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(error.exit_status)


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False), flush=True)


def print_table(titles: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: Sequence[int] = ()) -> None:
    """`numbers` are the positions of the columns that hold numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(titles):
        is_number = position in numbers
        table.add_column(
            title,
            justify="right" if is_number else "left",
            no_wrap=is_number or position == 0,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(printable, row))
    _stdout.print(table)


class ProgressBar:
    """A progress bar on a terminal, and a line now and then anywhere else."""

    def __init__(self, progress: Progress, doing: str) -> None:
        self._progress = progress
        self._task = progress.add_task(printable(doing), total=None)
        self._last_tenth = -1

    def show(self, doing: str, fraction: float) -> None:
        self._progress.update(self._task, description=printable(doing), total=1, completed=min(fraction, 0.99))
        if not _stderr.is_terminal and int(fraction * 10) > self._last_tenth:
            self._last_tenth = int(fraction * 10)
            note(f"{fraction:4.0%} {doing}")


@contextmanager
def progress_bar(doing: str) -> Iterator[ProgressBar]:
    columns = (
        SpinnerColumn(),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    # Drawing takes processor time from a CPU device, so it is rare.
    with Progress(
        *columns, console=_stderr, transient=True, disable=not _stderr.is_terminal, refresh_per_second=2
    ) as progress:
        yield ProgressBar(progress, doing)
