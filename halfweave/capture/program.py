"""Run the user's program again and again, with its own kernels and with variants, and compare the runs."""

import os
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from halfweave.campaign.quality import Quality
from halfweave.core.errors import HalfweaveError, InputError
from halfweave.core.layouts import Parameter
from halfweave.measure.timing import EARLY_PAIRS, FEWEST_PAIRS, speedup_of
from halfweave.report import wording
from halfweave.results.program import Trial
from halfweave.runner.handle import Runner

from .command import Command, Ending
from .comparison import NotComparable, error_of_reads
from .kernels import Kernels
from .printed import Printed
from .reads import Reads
from .replacement import Replacement
from .server import Preloaded, ProgramKernel, Record
from .trace import Trace

_LONG_RUN = 10  # seconds, from which fewer runs are timed
_PATIENCE, _LEAST_LIMIT = 10, 30  # a variant may take so many times as long as the original, or so many seconds
_OUTPUT = "output"


class _Run(NamedTuple):
    preloaded: Preloaded
    ending: Ending


class Program:
    def __init__(self, command: Command, check: str | None, quality: Quality, parser: Runner, folder: Path) -> None:
        """This runs it twice. `check` is a shell command, and the `parser` has no other work."""
        self.name = command.name
        self.has_run_variant = False  # last, so the files that it writes are that variant's
        self._command = command
        self._check = check
        self._quality = quality
        self._folder = folder
        self._kernels = Kernels(parser, self._new_folder())
        self._parameters: dict[ProgramKernel, Sequence[Parameter]] = {}

        first = self._run(None, None)
        self._status = first.ending.status
        self._limit = max(_PATIENCE * first.ending.seconds, _LEAST_LIMIT)
        if first.preloaded.stopped_by:
            raise first.preloaded.stopped_by
        if problem := self._failed_check(first):
            raise InputError(f"with the program's own kernels, {problem}", "--verify")
        try:
            self._reads = self._reads_of(first)
            error_of_reads(self._reads, self._reads, quality)
        except NotComparable as problem:
            cause = f"run again, it exits with status {self._status} and {str(problem).removeprefix('it ')}"
            if command.loses_input:
                cause += ". Its standard input is empty then; if it reads that, give it a file with <"
            raise InputError(f"no variant can be tried inside it: {cause}", self.name) from None
        self._printed = Printed(first.preloaded.folder / _OUTPUT)
        self.run_original()

    def run_original(self) -> None:
        """Raise unless it does as at first."""
        run = self._run(None, None)
        self.has_run_variant = False
        self._printed.note_original(run.preloaded.folder / _OUTPUT)
        trial = self._assess(run)
        if trial.accepted:
            return
        how = trial.problem or f"what it reads back differs by {wording.error(self._quality.goal, trial.error)}"
        advice = "Fix its seed or its race, or tune one run of it: `halfweave capture`, then `halfweave tune CAMPAIGN`"
        raise InputError(f"it differs from run to run, with its own kernels: {how}. {advice}", self.name)

    def try_variant(self, replacement: Replacement) -> Trial:
        self.has_run_variant = True
        run = self._run(replacement, self._limit)
        if not run.preloaded.was_applied and not run.preloaded.stopped_by:
            raise InputError("it makes none of the campaign's kernels", self.name)
        trial = self._assess(run)
        return self._timed(trial, replacement) if trial.accepted else trial

    def _assess(self, run: _Run) -> Trial:
        try:
            self._check_ending(run)
            reads = self._reads_of(run)
            error = error_of_reads(self._reads, reads, self._quality)
            if not self._quality.goal.met_by(error):
                return Trial(accepted=False, error=error)
            if problem := self._failed_check(run) if self._check else self._new_output(run):
                return Trial(accepted=False, error=error, problem=problem)
            verified = bool(self._check)
            return Trial(
                accepted=True, error=error, verified=verified, reads=len(reads), original_reads=len(self._reads)
            )
        except NotComparable as difference:
            return Trial(accepted=False, problem=str(difference))
        finally:
            shutil.rmtree(run.preloaded.folder)

    def _check_ending(self, run: _Run) -> None:
        if run.preloaded.stopped_by:
            raise NotComparable(f"it is stopped: {run.preloaded.stopped_by.cause}")
        if run.ending.status is None:
            raise NotComparable(f"it has not ended after {self._limit:.0f} s")
        if run.ending.status != self._status:
            raise NotComparable(f"it exits with status {run.ending.status} in place of {self._status}")

    def _timed(self, trial: Trial, replacement: Replacement) -> Trial:
        """The original runs as it does without Halfweave, and the variant as under `apply`."""
        before: list[float] = []
        after: list[float] = []
        while len(after) < (EARLY_PAIRS if before and before[0] > _LONG_RUN else FEWEST_PAIRS):
            before.append(self._command.run_again({}, self._folder / _OUTPUT).seconds)
            run = self._run(replacement, self._limit, Record.NOTHING)
            try:
                self._check_ending(run)
            except NotComparable as difference:
                return Trial(accepted=False, error=trial.error, problem=f"in some runs, {difference}")
            after.append(run.ending.seconds)
        figures = {"speedup": speedup_of(before, after), "original_seconds": statistics.median(before)}
        return trial.model_copy(update=figures)

    def _run(self, replacement: Replacement | None, limit: float | None, record: Record = Record.READS) -> _Run:
        preloaded = Preloaded(self._new_folder(), record, replacement=replacement)
        with preloaded.serving() as variables:
            return _Run(preloaded, self._command.run_again(variables, preloaded.folder / _OUTPUT, limit))

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder, prefix=""))

    def _reads_of(self, run: _Run) -> Reads:
        trace = Trace.of(run.preloaded, self.name)
        if trace is None:
            raise NotComparable("it launches no kernel")
        return Reads(trace, self._parameters_of)

    def _parameters_of(self, kernel: ProgramKernel) -> Sequence[Parameter]:
        if kernel not in self._parameters:
            self._parameters[kernel] = ()
            # A kernel that was left out of the capture may have no source. Its buffers are compared as bytes.
            with suppress(HalfweaveError):
                self._parameters[kernel] = self._kernels.find(kernel).parameters
        return self._parameters[kernel]

    def _new_output(self, run: _Run) -> str | None:
        line = self._printed.new_line(run.preloaded.folder / _OUTPUT)
        return None if line is None else f'it prints "{line}", which it does not otherwise (--verify decides instead)'

    def _failed_check(self, run: _Run) -> str | None:
        if not self._check:
            return None
        environment = {**os.environ, "HALFWEAVE_OUTPUT": str(run.preloaded.folder / _OUTPUT)}
        done = subprocess.run(
            ["/bin/sh", "-c", self._check],
            env=environment,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        if done.returncode == 0:
            return None
        last_lines = done.stdout.decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"the check exits with status {done.returncode}", *(line[:200] for line in last_lines)])
