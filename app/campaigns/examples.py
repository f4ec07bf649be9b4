"""The campaigns that come with the package."""

import tomllib
from functools import cache
from importlib import resources
from itertools import takewhile
from typing import NamedTuple

from halfweave.core.errors import InputError, suggest
from halfweave.languages.registry import SOURCE_SUFFIXES, language_of

from ..auth.callers import Caller
from ..storage.uploads import text_upload
from ..web.context import Context
from .schemas import CampaignOut
from .submission import Submission, submit_uploads

FILE = "campaign.toml"
IN_FLOAT = "filter"  # an example for a device with no double


class Example(NamedTuple):
    title: str
    about: str
    texts: dict[str, str]  # by name, the campaign file first

    @property
    def language(self) -> str:
        return next(language_of(name).name for name in self.texts if name.endswith(SOURCE_SUFFIXES))

    @property
    def needs_double(self) -> bool:
        return any("double" in text for name, text in self.texts.items() if name != FILE)


@cache
def examples() -> dict[str, Example]:
    found = {}
    for folder in sorted(resources.files("halfweave.examples").iterdir(), key=lambda folder: folder.name):
        if (folder / FILE).is_file():
            files = sorted(folder.iterdir(), key=lambda file: file.name != FILE)
            texts = {file.name: file.read_text("utf-8") for file in files if file.is_file()}
            comment = takewhile(lambda line: line.startswith("#"), texts[FILE].splitlines())
            about = " ".join(line.lstrip("# ").replace("`", "") for line in comment)
            found[folder.name] = Example(tomllib.loads(texts[FILE])["name"], about, texts)
    return found


def example_named(name: str) -> Example:
    if name not in examples():
        raise InputError(f"unknown example '{name}'; {suggest(name, examples())}", "--example")
    return examples()[name]


def submit_example(context: Context, caller: Caller, name: str) -> CampaignOut:
    uploads = [text_upload(file, text) for file, text in example_named(name).texts.items()]
    return submit_uploads(context, Submission(caller, tags="example"), uploads)
