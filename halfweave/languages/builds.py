"""What a language supplies so that the runner can reset a program's variables between passes.

In all of this text, `$` stands for the prefix of the added names.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence


class RestoringText(ABC):
    pass_parameter: str  # declares `$pass`, the number of a pass
    reset_prototype: str  # of `$reset`, which takes that number

    @abstractmethod
    def copy_kernels(self, variables: Sequence[str], size_kernel: str, copy_kernel: str) -> str:
        """Return a kernel that gives the variables' total size, and one that saves or restores their bytes."""

    @abstractmethod
    def reset_function(self, variables: Sequence[str]) -> str:
        """Return `$reset`, which saves the variables in the first pass and restores them once in each later one."""
