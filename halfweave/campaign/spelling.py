"""Recognise numbers that are written as in prose, a spreadsheet or C, and say how a campaign writes them."""

import re
from collections.abc import Iterator

# A number with all that people put inside and behind one. `\s` takes in the narrow and the non-breaking space.
_NUMBER = re.compile(
    r"(?<![\w.])(?P<digits>\.?\d+(?:[,.'\u2019]\d+|\s\d{3}(?!\d))*\.?)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<suffix>[dD][-+]?\d+|\s?%(?!\s*[-+\w(.])|[A-Za-z]\w*)?"
)
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
_COMMA_BEFORE_ZERO = re.compile(r"\d,0\d")  # which no list of numbers has
_C_SUFFIX = re.compile(r"[fFhH]|[uUlL]{1,3}")
_SIGNS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{MULTIPLICATION SIGN}": "*"}
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|(?<!\d)'[^']*'|#.*""")


def may_be_one_number(text: str) -> bool:
    """Whether numbers with commas and no spaces between them can be a single one, as 65,536 and 0,001 can."""
    return bool(_IN_THOUSANDS.fullmatch(text) or _COMMA_BEFORE_ZERO.search(text))


def misspelt_number(expression: str) -> str | None:
    """What is wrong with a number in an expression that cannot be read, if that is the reason."""
    for sign, plain in _SIGNS.items():
        if sign in expression:
            return f"'{sign}' is a typographic sign; write {plain}"
    return next((advice for _, advice in _mistakes(expression)), None)


def misspelt_number_at(line: str, column: int) -> str | None:
    """What is wrong with the number at which TOML's or JSON's parser has stopped. `column` counts from 0."""
    code = _STRING_OR_COMMENT.sub(lambda match: " " * len(match[0]), line)
    if code[column : column + 1] in _SIGNS:
        return misspelt_number(code[column])
    return next((advice for found, advice in _mistakes(code) if found.start() <= column <= found.end() + 1), None)


def _mistakes(text: str) -> Iterator[tuple[re.Match[str], str]]:
    brackets: list[str] = []
    position = 0
    for found in _NUMBER.finditer(text):
        for char in text[position : found.start()]:
            if char in "([{":
                brackets.append(char)
            elif char in ")]}" and brackets:
                brackets.pop()
        position = found.end()
        is_in_list = bool(brackets) and brackets[-1] != "{"
        if advice := _about_separators(found, is_in_list) or _about_suffix(found):
            yield found, advice


def _about_separators(found: re.Match[str], is_in_list: bool) -> str | None:
    digits, exponent = found["digits"], found["exponent"] or ""
    written = digits + exponent
    joined = re.sub(r"[\s'\u2019]", "", digits)
    if joined == digits and is_in_list and "," in digits and not _COMMA_BEFORE_ZERO.search(digits):
        return None
    if _IN_THOUSANDS.fullmatch(joined):
        advice = f"{written} has a comma; write {joined.replace(',', '')}{exponent} with no thousands separator"
        if joined.count(",") == 1:
            advice += f", or {joined.replace(',', '.')}{exponent} if it is a decimal comma"
        if not _COMMA_BEFORE_ZERO.search(joined):
            advice += ". In a list of several numbers, put a space after each comma"
        return advice
    if re.fullmatch(r"(\d+|[1-9]\d{0,2}(\.\d{3})+),\d+", joined):
        return f"{written} has a decimal comma; write {joined.replace('.', '').replace(',', '.')}{exponent}"
    if re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", joined):
        return f"{written} has thousands separators; write {joined.replace('.', '')}{exponent}"
    if joined != digits or re.fullmatch(r"\d{1,3}(,\d{2,3})*,\d{3}(\.\d+)?", joined):
        return f"{written} has thousands separators; write {joined.replace(',', '')}{exponent}"
    if "," in digits:
        return f"{written} has a comma inside a number; write a decimal point, and no thousands separator"
    if re.fullmatch(r"0+[1-9]\d*", written):
        return f"{written} starts with a zero; write {written.lstrip('0')}"
    return None


def _about_suffix(found: re.Match[str]) -> str | None:
    number, suffix = found["digits"] + (found["exponent"] or ""), (found["suffix"] or "").strip()
    if "," in number:
        number = number.rpartition(",")[2]
    if suffix == "%" and number.count(".") <= 1:
        return f"{number}% is a percentage; write it as a fraction, {float(number) / 100:g}"
    if re.fullmatch(r"[dD][-+]?\d+", suffix):
        return f"{number}{suffix} has Fortran's exponent; write {number}e{suffix[1:]}"
    if _C_SUFFIX.fullmatch(suffix):
        return f"{number}{suffix} has a suffix, as in C; write {number}"
    if suffix.isalpha() and suffix not in ("e", "E") and number != "0":
        return f"{number}{suffix} has letters behind the number; write it with no unit, or * between two factors"
    return None
