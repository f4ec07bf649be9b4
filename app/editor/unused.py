"""Find the files of a draft that its campaign does not use, and tell what they were most likely added for."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel

from halfweave.campaign.file_keys import FileKeys
from halfweave.campaign.files import DATA_ENDINGS
from halfweave.campaign.model import ORIGINS
from halfweave.languages.registry import LANGUAGES, SOURCE_SUFFIXES
from halfweave.results.record import beside

from .edits import Edit
from .launches import launches_in, sources_in
from .line_ends import with_lf
from .toml_text import inline_text, table_in

FileKind = Literal["kernel", "header", "aspect", "campaign", "data", "other"]

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)
_KERNEL = re.compile("|".join(language.kernel_pattern for language in LANGUAGES))
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)', re.MULTILINE)


class Offer(BaseModel):
    """One way to use a file."""

    label: str
    edits: list[Edit] = []
    outcome: str = ""  # what the page says once it is taken


class UnusedFile(BaseModel):
    name: str
    kind: FileKind
    offers: list[Offer] = []


class DraftFiles:
    """A draft's files beside its campaign, which may still be wrong or empty."""

    def __init__(self, texts: Mapping[str, str | None], campaign_file: str, document: Mapping[str, Any]) -> None:
        """`texts` has None for a file that is no text."""
        self._texts = {name: text and with_lf(text) for name, text in texts.items()}
        self._campaign_file = campaign_file
        self._document = document

    def kind_of(self, name: str) -> FileKind:
        ending, text = PurePosixPath(name).suffix.lower(), self._texts[name]
        if ending == ".lara":
            return "aspect"
        if ending in (".toml", ".json"):
            return "campaign" if re.search(r"\b(steps|buffers)\b", text or "") else "other"
        if ending in DATA_ENDINGS or text is None:
            return "data"
        if _KERNEL.search(_COMMENT_OR_STRING.sub(" ", text)):
            return "kernel"
        return "header" if ending in (*SOURCE_SUFFIXES, ".h", ".hpp") else "other"

    def of_kind(self, kind: FileKind) -> list[str]:
        return [name for name in self._texts if self.kind_of(name) == kind]

    @cached_property
    def _included(self) -> set[str]:
        """Only a compiler knows where it looks, so these are the files' names without their folders."""
        return {posixpath.basename(found) for text in self._texts.values() for found in _INCLUDE.findall(text or "")}

    def unmentioned(self) -> list[str]:
        """Gives the files that neither the campaign nor an #include names. That needs no parse."""
        named = {beside(self._campaign_file, text) for text in _strings_in(self._document)}
        return [name for name in self._texts if name not in named and posixpath.basename(name) not in self._included]

    def kernel_among(self, names: Collection[str]) -> str | None:
        """Gives the one to draft a campaign from."""
        kernels = [name for name in self.unmentioned() if name in names and self.kind_of(name) == "kernel"]
        return min(kernels, key=lambda name: not name.endswith(SOURCE_SUFFIXES), default=None)

    def describe(self, name: str) -> UnusedFile:
        kind = self.kind_of(name)
        offers = []
        if kind == "aspect":
            offers = [self._as_aspect(name)]
        elif kind == "kernel" and sources_in(self._document):
            offers = [*filter(None, [self._in_place_of_source(name)]), self._as_further_source(name)]
        elif kind == "data":
            offers = [self._as_input(name, buffer) for buffer in self._buffers]
            edit = Edit(path=["quality", "reference"], kind="text", text=self._as_named(name))
            offers.append(Offer(label="the reference outputs", edits=[edit], outcome=f"{name} is now the reference."))
        return UnusedFile(name=name, kind=kind, offers=offers)

    def clear_use(self, name: str) -> Offer | None:
        """Gives what a file that has just been added is for, unless that would be a guess."""
        match self.kind_of(name):
            case "aspect":
                return self._as_aspect(name)
            case "kernel":
                return self._in_place_of_source(name)
            case "data":
                buffers = [buffer for buffer, keys in self._buffers.items() if _is_input_of(name, buffer, keys)]
                return self._as_input(name, buffers[0]) if len(buffers) == 1 else None
        return None

    @property
    def _buffers(self) -> dict[str, dict[str, Any]]:
        return {name: keys for name, keys in table_in(self._document, "buffers").items() if isinstance(keys, dict)}

    def _as_named(self, name: str) -> str:
        return named_from(self._campaign_file, name)

    def _as_aspect(self, name: str) -> Offer:
        edit = Edit(path=["aspect"], kind="text", text=self._as_named(name))
        return Offer(label="the aspect", edits=[edit], outcome=f"{name} is now the aspect.")

    def _as_input(self, name: str, buffer: str) -> Offer:
        edits = [Edit(path=["buffers", buffer, "file"], kind="text", text=self._as_named(name))]
        keys = self._buffers[buffer]
        if PurePosixPath(str(keys.get("file"))).suffix != PurePosixPath(name).suffix:  # they were for another kind
            edits += [
                Edit(path=["buffers", buffer, key], kind="remove") for key in FileKeys.model_fields if key in keys
            ]
        return Offer(label=f"the values of {buffer}", edits=edits, outcome=f"{name} now fills the buffer {buffer}.")

    def _in_place_of_source(self, name: str) -> Offer | None:
        """A file can take the place of the source whose launched kernels it has too."""
        launched = {launch["kernel"].partition("<")[0].rpartition("::")[2] for launch in launches_in(self._document)}
        for position, source in enumerate(sources_in(self._document)):
            old = beside(self._campaign_file, source)
            needed = launched & self._functions_in(old) if old in self._texts else launched
            if needed and needed <= self._functions_in(name):
                edit = Edit(path=self._path_of_source(position), kind="text", text=self._as_named(name))
                return Offer(
                    label=f"the kernel, in place of {old}",
                    edits=[edit],
                    outcome=f"{name} is now the kernel, in place of {old}.",
                )
        return None

    def _functions_in(self, name: str) -> set[str]:
        return set(re.findall(r"\b(\w+)\s*\(", _COMMENT_OR_STRING.sub(" ", self._texts[name] or "")))

    def _path_of_source(self, position: int) -> list[str | int]:
        written = self._document["source"]
        path: list[str | int] = ["source"]
        if isinstance(written, list):
            written, path = written[position], ["source", position]
        return [*path, "file"] if isinstance(written, dict) else path

    def _as_further_source(self, name: str) -> Offer:
        written = self._document["source"]
        sources = [*(written if isinstance(written, list) else [written]), self._as_named(name)]
        edit = Edit(path=["source"], kind="value", text=inline_text(sources))
        return Offer(label="a further source", edits=[edit], outcome=f"The kernels of {name} can now be launched.")


def named_from(campaign_file: str, name: str) -> str:
    """Undoes `beside`: a campaign's paths start at its own folder."""
    return posixpath.relpath(f"/{name}", f"/{posixpath.dirname(campaign_file)}")


def _is_input_of(file: str, buffer: str, keys: Mapping[str, Any]) -> bool:
    """A file that is named after an output which starts empty is more likely its reference than its input."""
    if keys.get("output") and not any(origin in keys for origin in ORIGINS):
        return False
    return _stem(file) in (buffer.lower(), _stem(str(keys.get("file", ""))))


def _stem(file: str) -> str:
    """Without the number that a second download gets, as in "x (1).npy"."""
    return re.sub(r" ?\(\d+\)$", "", PurePosixPath(file).stem).lower()


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
