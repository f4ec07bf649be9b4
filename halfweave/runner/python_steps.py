"""A runner whose parent calls the steps that are Python functions, which may hold anything of its process."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import HalfweaveError, InputError
from halfweave.core.frozen import Frozen

from .handle import Runner
from .messages import Progress, StepAnswer, StepQuestion, encode
from .parent.connection import Connection, NoteHandler
from .parent.process import Child, RunningChild

# It gets the step's buffers and numbers, and all names that have a value. It raises `InputError` if the step fails.
StepFunction = Callable[[Mapping[str, Any], Sequence[str]], Mapping[str, Array]]


class RunnerWithSteps(Runner):
    """A failing step fails the pass, and no more: a variant's results may be nothing that the function can handle."""

    def __init__(self, functions: Mapping[str, StepFunction]) -> None:
        super().__init__()
        self._connection = self._supervisor.connection = _StepConnection(self._child, functions)

    def __exit__(self, *exception: object) -> None:
        """If a step's failure has ended the work, its traceback goes along."""
        self.close()
        error, failure = exception[1], self._connection.last_failure
        if isinstance(error, HalfweaveError) and failure and failure.cause in error.cause:
            error.__cause__ = failure.__cause__


class _StepConnection(Connection):
    def __init__(self, child: Child, functions: Mapping[str, StepFunction]) -> None:
        super().__init__(child)
        self._functions = functions
        self.last_failure: InputError | None = None

    def _handle(self, message: Frozen, running: RunningChild, progress: Progress, on_note: NoteHandler | None) -> None:
        if isinstance(message, StepQuestion):
            running.send(encode(self._call(message)))
        else:
            super()._handle(message, running, progress, on_note)

    def _call(self, question: StepQuestion) -> StepAnswer:
        arrays = {name: np.load(file) for name, file in question.files.items()}
        try:
            returned = self._functions[question.function](arrays | question.numbers, question.known)
        except InputError as error:
            self.last_failure = error
            return StepAnswer(failure=error.cause)
        files = {name: str(Path(question.folder, f"returned-{number}.npy")) for number, name in enumerate(returned)}
        for name, file in files.items():
            np.save(file, returned[name])
        return StepAnswer(files=files)
