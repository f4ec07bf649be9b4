"""Write uploaded files into a folder, under the names that they came with."""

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


def write_uploads(folder: Path, uploads: Iterable[Upload]) -> list[str]:
    """Gives the names in their normal form, in the same order."""
    names = []
    for given, content in uploads:
        name = _checked_path(given)
        _write(folder / name, content, given)
        names.append(str(name))
    return names


def _checked_path(given: str) -> PurePosixPath:
    name = PurePosixPath(given.replace("\\", "/"))
    if name.is_absolute() or ".." in name.parts or not name.parts or not given.isprintable():
        raise InputError("a file's name has to be a plain path inside the campaign, without '..'", ascii(given))
    if len(name.parts) > MAX_DEPTH:
        raise InputError(f"its folders nest deeper than the limit of {MAX_DEPTH}", given[:200])
    return name


def _write(path: Path, content: IO[bytes] | Path, given_name: str) -> None:
    """A name may come twice, if its content is the same."""
    try:
        is_repeated = path.is_file()
        path.parent.mkdir(parents=True, exist_ok=True)
        target = path.with_name(".again") if is_repeated else path
        if isinstance(content, Path):
            target.hardlink_to(content)
        else:
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
    except OSError as error:
        raise file_error(error, "no file of this name can be stored", given_name[:200]) from None
    if is_repeated:
        if not filecmp.cmp(path, target, shallow=False):
            raise InputError("two different files have this name", given_name)
        target.unlink()
