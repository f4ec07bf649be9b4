"""A kernel's build options: macro definitions, folders with headers, and the compiler's flags."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from halfweave.core.errors import InputError

from .frontend import Frontend


@dataclass(frozen=True)
class Options:
    defines: tuple[tuple[str, str], ...] = ()
    folders: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    @classmethod
    def parse(cls, options: Iterable[str], place: str | None = None, *, frontend: Frontend) -> "Options":
        defines: dict[str, str] = {}
        folders, flags = [], []
        try:
            words = iter([word for option in options for word in shlex.split(option)])
        except ValueError as error:
            raise InputError(f"the options cannot be split into words: {error}", place) from None
        for word in words:
            if word.startswith("-D"):
                name, equals, value = (word[2:] or next(words, "")).partition("=")
                if not name.partition("(")[0].isidentifier() or not (name + value).isprintable():
                    raise InputError(f"'{word}' defines no macro; write -DNAME or -DNAME=VALUE", place)
                defines[name] = value if equals else "1"
            elif word.startswith("-I"):
                folders.append(word[2:] or next(words, "."))
            elif frontend.is_flag(word):
                flags.append(word)
            else:
                raise InputError(f"unknown option '{word}'; {frontend.flag_hint(word)}", place)
        return cls(tuple(defines.items()), tuple(folders), tuple(flags))

    @property
    def defined_names(self) -> set[str]:
        return {name.partition("(")[0] for name, _ in self.defines}

    @property
    def define_words(self) -> list[str]:
        return [f"-D{name}={value}" for name, value in self.defines]

    @property
    def build_words(self) -> list[str]:
        """The options for a standalone text. Drivers split options at any space, so that has the definitions too."""
        return [word for word in self.define_words if shlex.quote(word) == word] + list(self.flags)
