"""The languages that there are, and which one a source file is in."""

from .cuda.language import Cuda
from .language import Language
from .opencl.language import OpenCL

DEFAULT_LANGUAGE: Language = OpenCL()
LANGUAGES = (DEFAULT_LANGUAGE, Cuda())
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in (language.suffix, *language.header_suffixes)}
SOURCE_SUFFIXES = tuple(_BY_SUFFIX)


def language_of(file: str) -> Language:
    """Tell a file's language by its suffix. Hosts load OpenCL from files of any name, so that is the default."""
    return next((language for suffix, language in _BY_SUFFIX.items() if file.endswith(suffix)), DEFAULT_LANGUAGE)
