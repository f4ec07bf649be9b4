"""A campaign or a source file that a child is asked to parse, and the files that it may reach."""

import math
from pathlib import Path

from halfweave.core.folder import Folder
from halfweave.core.frozen import Frozen
from halfweave.core.layouts import KernelName


class Target(Frozen):
    root: str
    file: str
    is_campaign: bool
    options: tuple[str, ...] = ()
    boundary: str | None = None
    copies: str | None = None
    largest_copy: int | None = None
    # Of a CUDA source with no campaign to say so: the kernels that will be launched, and the variables that are filled.
    launched: tuple[KernelName, ...] | None = None
    symbols: tuple[str, ...] | None = None

    @classmethod
    def at(cls, path: Path, options: tuple[str, ...] = (), *, is_campaign: bool | None = None) -> "Target":
        """A file that is named on a command line, which may reach anywhere."""
        if is_campaign is None:
            is_campaign = path.suffix.lower() in (".toml", ".json")
        return cls(root=str(path.absolute().parent), file=path.name, is_campaign=is_campaign, options=options)

    @classmethod
    def inside(cls, boundary: Path, name: str, options: tuple[str, ...] = (), *, is_campaign: bool = True) -> "Target":
        """One of the files that a server was given, which may reach only the others."""
        return cls.at(boundary / name, options, is_campaign=is_campaign).model_copy(update={"boundary": str(boundary)})

    @classmethod
    def kernel_in(cls, boundary: Path, name: str, options: tuple[str, ...]) -> "Target":
        """A source file, named as a campaign file at the top of these files would name it."""
        return cls(root=str(boundary), file=name, is_campaign=False, options=options, boundary=str(boundary))

    def copied_to(self, copies: Path, largest: int | None = None) -> "Target":
        """Keep its files as they were first read, however they are edited later, but for those over `largest` bytes."""
        return self.model_copy(update={"copies": str(copies), "largest_copy": largest})

    @property
    def folder(self) -> Folder:
        boundary = Path(self.boundary) if self.boundary else None
        copies = Path(self.copies) if self.copies else None
        return Folder(Path(self.root), boundary, copies, self.largest_copy or math.inf)
