"""Name declarations as users see them, and say where each is written."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from halfweave.core.sites import Mark
from halfweave.source.program import Declaration, Role
from halfweave.source.sources import Sources


def declaration_names(sources: Sources, candidates: Iterable[int]) -> dict[int, str]:
    """Return a unique name for each of these declarations that users get to see."""
    namesakes = defaultdict(list)
    for index in candidates:
        declaration = sources.declarations[index]
        if declaration.listed and declaration.role is not Role.CAST and index not in sources.repeats:
            name = f"{declaration.written_owner}.{declaration.name}" if declaration.owner else declaration.name
            namesakes[name].append(index)

    names: dict[int, str] = {}
    for name, indices in namesakes.items():
        lines = [sources.declarations[index].line.number for index in indices]
        names.update(zip(indices, told_apart(name, lines), strict=True))
    return names


def told_apart(name: str, lines: Sequence[int], *, always: bool = False) -> list[str]:
    """Return a unique name for each of several namesakes, which are on these lines."""
    if len(lines) == 1 and not always:
        return [name]
    names = []
    seen: Counter[int] = Counter()
    for line in lines:
        seen[line] += 1
        # A macro can declare the same name several times on one line.
        names.append(f"{name}@{line}.{seen[line]}" if seen[line] > 1 else f"{name}@{line}")
    return names


class Marks:
    """Finds the word that a listing highlights for a declaration."""

    def __init__(self, sources: Sources) -> None:
        self._offsets = [_word_offsets(program.text.expanded) for program in sources.programs]

    def of(self, declaration: Declaration) -> Mark:
        line = declaration.line
        if declaration.role is Role.LITERALS:
            return Mark(file=line.file, line=line.number)
        word = declaration.name
        if declaration.role is Role.RETURN:
            word = re.split(r"\W", (declaration.written_owner or "").rpartition("::")[2])[0]
        offsets = self._offsets[declaration.source].get(word, [])
        nth = bisect_left(offsets, declaration.offset) - bisect_left(offsets, line.start)
        return Mark(file=line.file, line=line.number, word=word, nth=nth)


def _word_offsets(text: str) -> dict[str, list[int]]:
    offsets = defaultdict(list)
    for word in re.finditer(r"\w+", text):
        offsets[word[0]].append(word.start())
    return offsets
