"""Read the back end's own kernels, which are the files in `kernels`."""

from functools import cache
from pathlib import Path
from string import Template


def kernel_text(file: str, /, **blanks: object) -> str:
    """The text of a file, with each `$name` in it filled in."""
    return _template(file).substitute(blanks)


@cache
def _template(file: str) -> Template:
    return Template((Path(__file__).parent / "kernels" / file).read_text())
