"""A language owns its spelling: it knows each word of portable C."""

import re

import pytest

from halfweave.core.formats import FORMATS, portable_c
from halfweave.core.formats.ieee import Half
from halfweave.languages import prelude as interface
from halfweave.languages.capabilities import Capabilities
from halfweave.languages.registry import LANGUAGES

every_language = pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)


@every_language
def test_it_spells_every_word_that_portable_c_may_use(language):
    prelude = language.prelude(Capabilities(), "")
    words = set(re.findall(r"@\w+", portable_c.__doc__ + interface.__doc__)) - {"@word"}
    assert "@" not in prelude.spell(" ".join(words))


@every_language
def test_a_prelude_has_only_what_was_asked_for_under_names_that_the_source_lacks(language):
    prelude = language.prelude(Capabilities(), "float hw_x, hw1_y;")
    prelude.type("float", 4)
    assert prelude.text() == ""
    function = prelude.conversion("float", "bfloat16", 4)
    assert function.startswith("hw2_")
    assert f"{function}(" in prelude.text()
    assert "half" not in prelude.text()


@every_language
def test_a_format_without_code_is_not_taken_for_half(language, monkeypatch):
    prelude = language.prelude(Capabilities(), "")
    with pytest.raises(KeyError):
        prelude.type("quarter")
    monkeypatch.setitem(FORMATS, "quarter", Half())
    with pytest.raises(ValueError, match="has no code"):
        prelude.type("quarter")
