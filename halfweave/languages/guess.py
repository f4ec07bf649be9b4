"""Tell the language of a kernel's text that has no file name, as when it is pasted or given in Python."""

import re

from .language import Language
from .registry import DEFAULT_LANGUAGE, LANGUAGES

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"\n]*"', re.DOTALL)


def language_of_text(text: str) -> Language:
    """By the word that marks a kernel. A text that has the words of several, or of none, is in the default."""
    words = set(re.findall(r"\w+", _COMMENT_OR_STRING.sub(" ", text)))
    found = [language for language in LANGUAGES if language.kernel_keyword in words]
    return found[0] if len(found) == 1 else DEFAULT_LANGUAGE


def file_name_for(kernel: str, language: Language) -> str:
    """A source's name after one of its kernels, without that one's namespace and template arguments."""
    return kernel.partition("<")[0].rpartition("::")[2].strip()[:50] + language.suffix
