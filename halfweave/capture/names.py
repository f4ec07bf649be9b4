"""Give out names that differ from all earlier ones."""

from collections import Counter


class Names:
    """Names that differ only in case would be one file on some systems."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._uses: Counter[tuple[str, str]] = Counter()

    def new(self, stem: str, ending: str = "") -> str:
        while True:
            self._uses[stem, ending] += 1
            uses = self._uses[stem, ending]
            name = f"{stem}_{uses}{ending}" if uses > 1 else f"{stem}{ending}"
            if name.lower() not in self._taken:
                self._taken.add(name.lower())
                return name
