"""Write a capture's data as NumPy files. Equal data of one type is stored once."""

import hashlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from halfweave.core.arrays import Array
from halfweave.core.layouts import Layout, as_array

from .names import Names
from .steps import Buffer
from .values import Number, numbers_of


def repeated_value(raw: Array, layout: Layout) -> tuple[Number, ...] | None:
    """The numbers of the element that all are equal to, if there is one."""
    size = layout.size
    if not (np.array_equal(raw[:size], raw[-size:]) and np.array_equal(raw[size:], raw[:-size])):
        return None
    numbers = numbers_of(np.array(raw[:size]), layout)
    return numbers if all(number == number for number in numbers) else None  # a NaN's bits have no spelling


class DataFiles:
    def __init__(self, folder: Path, names: Names) -> None:
        self._folder = folder
        self._names = names
        self._whole: dict[tuple[object, ...], str] = {}
        self._places: dict[tuple[Layout, bytes], tuple[str, int]] = {}  # a file, and the first element in it
        self._written: dict[Buffer, str] = {}
        self._pieces: dict[Buffer, list[Array]] = defaultdict(list)
        self._elements: dict[Buffer, int] = defaultdict(int)

    def file_of_start(self, buffer: Buffer) -> str:
        assert buffer.start is not None
        key = _key(buffer.start, buffer.layout)
        if (key, buffer.shape) not in self._whole:
            file = self._whole[key, buffer.shape] = self._names.new(buffer.name, ".npy")
            self._save(file, buffer.start, buffer.layout, buffer.shape)
            self._places[key] = (file, 0)
        return self._whole[key, buffer.shape]

    def place_of_write(self, buffer: Buffer, raw: Array) -> tuple[str, int]:
        """All that is written into one buffer goes into one file, so that a loop can go through it."""
        key = _key(raw, buffer.layout)
        if key not in self._places:
            if buffer not in self._written:
                self._written[buffer] = self._names.new(f"{buffer.name}_written", ".npy")
            self._places[key] = (self._written[buffer], self._elements[buffer])
            self._pieces[buffer].append(raw)
            self._elements[buffer] += raw.size // buffer.layout.size
        return self._places[key]

    def file_of_image(self, buffer: Buffer, raw: Array) -> str:
        """An image is written only as a whole, so each content has a file."""
        key = _key(raw, buffer.layout)
        if (key, "image") not in self._whole:
            file = self._whole[key, "image"] = self._names.new(f"{buffer.name}_written", ".npy")
            self._save(file, raw, buffer.layout, (buffer.elements,))
        return self._whole[key, "image"]

    def save_writes(self) -> None:
        for buffer, file in self._written.items():
            self._save(file, np.concatenate(self._pieces[buffer]), buffer.layout, (self._elements[buffer],))

    def file_of_table(self, name: str, values: Array) -> str:
        file = self._names.new(name, ".npy")
        np.save(self._folder / file, values)
        return file

    def _save(self, file: str, raw: Array, layout: Layout, shape: tuple[int, ...]) -> None:
        np.save(self._folder / file, as_array(layout.unpack(raw), shape, widen=False))


def _key(raw: Array, layout: Layout) -> tuple[Layout, bytes]:
    return layout, hashlib.sha256(raw.data).digest()
