"""Lay uploaded files out under the names that they came with, and remove those that nothing names any more."""

import filecmp
import io
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from halfweave.core.disk import file_error
from halfweave.core.errors import InputError

MAX_DEPTH = 32  # of folders

Upload = tuple[str, IO[bytes] | Path]  # a path is that of a stored file


def text_upload(name: str, text: str) -> Upload:
    return name, io.BytesIO(text.encode(errors="replace"))


def lay_out(folder: Path, uploads: Iterable[Upload]) -> list[str]:
    """The names in their plain form, in the same order."""
    names = []
    for given, content in uploads:
        name = PurePosixPath(given.replace("\\", "/"))
        if name.is_absolute() or ".." in name.parts or not name.parts or not given.isprintable():
            raise InputError("a file's name has to be a plain path inside the campaign, without '..'", ascii(given))
        if len(name.parts) > MAX_DEPTH:
            raise InputError(f"its folders nest deeper than the limit of {MAX_DEPTH}", given[:200])
        path = folder / name
        try:
            again = path.is_file()
            path.parent.mkdir(parents=True, exist_ok=True)
            target = path.with_name(".again") if again else path
            if isinstance(content, Path):
                target.hardlink_to(content)
            else:
                with target.open("xb") as file:
                    shutil.copyfileobj(content, file)
        except OSError as error:
            raise file_error(error, "no file of this name can be stored", given[:200]) from None
        if again:
            if not filecmp.cmp(path, target, shallow=False):
                raise InputError("two different files have this name", given)
            target.unlink()
        names.append(str(name))
    return names
