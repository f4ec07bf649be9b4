"""Call the steps that are Python functions for the child. They may hold anything of the parent's process."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.errors import HalfweaveError, InputError
from halfweave.runner.messages import StepAnswer, StepQuestion

# It gets the step's buffers and numbers, and all names that have a value. It raises `InputError` if the step fails.
StepFunction = Callable[[Mapping[str, Any], Sequence[str]], Mapping[str, Array]]


class StepCaller:
    """A failing step fails the pass, and no more: a variant's results may be nothing that the function can handle."""

    def __init__(self, functions: Mapping[str, StepFunction]) -> None:
        self._functions = functions
        self._last_failure: InputError | None = None

    def answer(self, question: StepQuestion) -> StepAnswer:
        function = self._functions[question.function]
        arrays = {name: np.load(file) for name, file in question.files.items()}
        try:
            returned = function(arrays | question.numbers, question.known)
        except InputError as error:
            self._last_failure = error
            return StepAnswer(failure=error.cause)
        files = {name: str(Path(question.folder, f"returned-{number}.npy")) for number, name in enumerate(returned)}
        for name, file in files.items():
            np.save(file, returned[name])
        return StepAnswer(files=files)

    def add_traceback(self, error: HalfweaveError) -> None:
        """If a step's failure has led to the error, the function's own exception becomes its cause."""
        if self._last_failure and self._last_failure.cause in error.cause:
            error.__cause__ = self._last_failure.__cause__
