"""The files that the manual is made of, and the address of each."""

from functools import cache
from pathlib import Path

# The checkout, or the package `halfweave` of a wheel. pyproject.toml gives both the same layout.
ROOT = Path(__file__).resolve().parents[2]
CONTENTS = ROOT / "docs" / "index.md"


@cache
def files_by_name() -> dict[str, Path]:
    """Each page and picture, by the last part of its address. Nothing else is served."""
    pages = [*ROOT.glob("docs/*.md"), ROOT / "README.md", ROOT / "CHANGELOG.md"]
    pictures = ROOT.glob("docs/*.png")
    return {page.stem.lower(): page for page in pages} | {picture.name: picture for picture in pictures}


def address_of(file: Path) -> str | None:
    """Gives None for a file that is not part of the manual."""
    if file == CONTENTS:
        return "/manual"
    return next((f"/manual/{name}" for name, served in files_by_name().items() if served == file), None)
