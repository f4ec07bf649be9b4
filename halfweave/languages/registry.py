"""The languages that there are, and which one a source file is in."""

from .cuda.language import Cuda
from .language import Language
from .opencl.language import OpenCL

DEFAULT_LANGUAGE: Language = OpenCL()
LANGUAGES = (DEFAULT_LANGUAGE, Cuda())
SOURCE_SUFFIXES = tuple(language.suffix for language in LANGUAGES)


def language_of(file: str) -> Language:
    """Tell a file's language by its suffix. Hosts load OpenCL from files of any name, so that is the default."""
    return next((language for language in LANGUAGES if file.endswith(language.suffix)), DEFAULT_LANGUAGE)
