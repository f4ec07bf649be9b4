"""Lay uploaded files out under the names that they came with."""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from halfweave.errors import InputError

Upload = tuple[str, IO[bytes]]


def lay_out(folder: Path, uploads: Iterable[Upload]) -> list[str]:
    """The names in their plain form, in the same order."""
    names = []
    for given, content in uploads:
        name = PurePosixPath(given.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or not name.parts or not given.isprintable():
            raise InputError("a file's name has to be a plain path inside the campaign, without '..'", ascii(given))
        path = folder / name
        try:
            again = path.is_file()
            path.parent.mkdir(parents=True, exist_ok=True)
            target = path.with_name(".again") if again else path
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
        except OSError as error:
            raise InputError(f"no file of this name can be stored: {error.strerror}", given[:200]) from None
        if again:
            if not filecmp.cmp(path, target, shallow=False):
                raise InputError("two different files have this name", given)
            target.unlink()
        names.append(str(name))
    return names
