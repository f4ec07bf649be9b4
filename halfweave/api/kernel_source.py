"""A kernel's source as a caller gives it, as text or as a path, and its files in the workspace."""

from pathlib import Path, PurePosixPath
from typing import NamedTuple

from halfweave.campaign.kernel_names import kernel_name
from halfweave.campaign.load import build_options, constants_of
from halfweave.core.errors import InputError, suggest
from halfweave.core.folder import Folder
from halfweave.languages.guess import language_of_text
from halfweave.languages.language import Language
from halfweave.languages.registry import DEFAULT_LANGUAGE, LANGUAGES, language_of
from halfweave.results.record import named_together
from halfweave.runner.handle import Runner
from halfweave.runner.target import Target

from .arguments import kernels_launched, plain
from .options import Options, Source, is_path, picked
from .workspace import CAMPAIGN_FILE, Workspace


class KernelSource(NamedTuple):
    folder: Path  # in the workspace. The campaign goes there too.
    file: str
    is_named: bool  # by the caller, or else it may get its kernel's name


def language_for(source: Source, options: Options) -> Language:
    name = options.get("language")
    by_name = {language.name: language for language in LANGUAGES}
    if name is not None and name not in by_name:
        raise InputError(f"unknown language '{name}'; {suggest(str(name), by_name)}", "language")
    if not is_path(source):
        return by_name[name] if name else language_of_text(str(source))
    language = language_of(str(source))
    if name not in (None, language.name):
        raise InputError(f"a file's ending tells its language, and that of this one is {language.name}", "language")
    return language


def source_target(path: Path, options: Options) -> Target:
    """The source by itself, for parsing. A template only becomes a kernel under a name with its arguments."""
    target = Target.at(
        path, build_options(plain(picked(options, "options", "constants")), CAMPAIGN_FILE), is_campaign=False
    )
    if language_of(path.name) is DEFAULT_LANGUAGE:
        return target
    constants = constants_of(plain(options.get("constants", {})), CAMPAIGN_FILE)
    if "kernel" in options:
        launched = [kernel_name(str(options["kernel"]), constants, "kernel")]
    else:
        launched = [kernel_name(name, constants, "steps") for name in kernels_launched(options.get("steps"))]
    symbols = tuple(map(str, options.get("symbols", ())))
    return target.model_copy(update={"launched": tuple(launched) or None, "symbols": symbols})


def place_source(workspace: Workspace, runner: Runner, source: Source, options: Options) -> KernelSource:
    """Put it into the workspace, with its headers."""
    language = language_for(source, options)
    if is_path(source):
        return _copied(workspace, runner, Path(source), options)
    file = f"kernel{language.suffix}"
    folder = Folder(workspace.path, workspace.path)
    for name, text in {**options.get("headers", {}), file: str(source)}.items():
        _write(folder.path(name), text.encode(errors="replace"))
    return KernelSource(workspace.path, file, is_named=False)


def _copied(workspace: Workspace, runner: Runner, path: Path, options: Options) -> KernelSource:
    """Parsing it tells which headers it includes. They keep their places beside it."""
    if "headers" in options:
        raise InputError("these go with a kernel's text; a file's headers are read from where they lie", "headers")
    target = source_target(path, options)
    file, originals = named_together(path, map(target.folder.path, runner.parse(target).kernel_files))
    for name, original in originals.items():
        _write(workspace.path / name, original.read_bytes())
    workspace.originals += originals.values()
    return KernelSource(workspace.path / PurePosixPath(file).parent, path.name, is_named=True)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
