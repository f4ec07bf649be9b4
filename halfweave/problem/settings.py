"""Read the `--set NAME=VALUE` words that name a variant."""

from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from halfweave.campaign.expressions import Expression
from halfweave.campaign.tuning import Tuning
from halfweave.core.errors import InputError, suggest
from halfweave.core.formats import FITTED_FORMATS, format_named
from halfweave.core.sites import PrivateSum, Site
from halfweave.core.variants import Choice, Setting, Variant
from halfweave.transforms.fast_math.parameters import EXACT_CALL
from halfweave.transforms.parameters import ParameterType, TunableParameter
from halfweave.transforms.registry import find_type
from halfweave.transforms.sums.transformation import PRIVATE_SUM


class SettingsReader:
    """Starts as the original, which each word changes. A site or a parameter may be a glob."""

    def __init__(
        self, sites: Sequence[Site], sums: Sequence[PrivateSum], parameters: Sequence[TunableParameter], tuning: Tuning
    ) -> None:
        self._sites = sites
        self._sum_names = [sum_.name for sum_ in sums]
        self._parameters = parameters
        self._tuning = tuning
        # A variant may be given site by site, and matching each name against all would take long.
        self._sites_named: dict[str, list[Site]] = defaultdict(list)
        for site in sites:
            for name in set(site.names):
                self._sites_named[name].append(site)

        self._formats = {site.name: site.declared for site in sites}
        self._sums: dict[str, str] = {}
        self._constants: Setting = {}
        self._choices: dict[str, Choice | None] = {}  # None where a word has turned a parameter off

    def variant(self, arithmetic: str) -> Variant:
        choices = {name: choice for name, choice in self._choices.items() if choice is not None}
        parameters = {**self._sums, **choices, **self._tuning.setting(self._constants)}
        return Variant(formats=self._formats, arithmetic=arithmetic, parameters=parameters)

    def read(self, setting: str) -> None:
        place = f"--set {setting}"
        pattern, equals, value = setting.rpartition("=")
        if not equals:
            raise InputError("write SITE=FORMAT, as in '*=half'", place)
        pattern, word = pattern.strip(), value.strip().lower()
        # A constant may have the name of a site.
        if pattern in self._tuning.choices and (pattern not in self._formats or value[:1].isdigit()):
            self._constants[pattern] = Expression(value, place).number(self._tuning.constants)
            return
        type_ = EXACT_CALL if word in EXACT_CALL.choices else find_type(pattern)
        # The name of a site in `operator()` looks like that of a call.
        if type_ is not None and type_ is not PRIVATE_SUM and pattern not in self._sites_named:
            self._set_parameters(type_, pattern, word, place)
            return
        format_ = format_named(value, place)
        # A private sum changes more than a format, so no glob gives one.
        if pattern in self._sum_names:
            if format_ in FITTED_FORMATS:
                raise InputError(f"a private sum is a variable, and {format_} is only for buffers", place)
            self._sums[pattern] = format_
            return
        sites = self._free_sites(pattern, place)
        able = [site for site in sites if not site.why_not(format_)]
        if sites and not able:
            raise InputError(f"the site '{sites[0].name}' cannot be {format_}: {sites[0].why_not(format_)}", place)
        self._formats |= {site.name: site.nearest_to(format_) for site in able}

    def _set_parameters(self, type_: ParameterType[Any], pattern: str, word: str, place: str) -> None:
        """A pattern may leave out the function's name and the line, and passes over what is declined."""
        known = [parameter for parameter in self._parameters if type_.owns(parameter.name)]
        patterns = [pattern, f"{pattern}@*", f"*.{pattern}", f"*.{pattern}@*"]
        if type_ is EXACT_CALL:
            patterns += [f"{pattern}()@*", f"*.{pattern}()@*"]
        matches = [parameter for parameter in known if any(fnmatchcase(parameter.name, glob) for glob in patterns)]
        if not matches:
            hint = None if known else type_.hint_if_none()
            hint = hint or suggest(pattern, (parameter.name for parameter in known))
            raise InputError(f"the kernel has no '{pattern}'; {hint}", place)
        if word in ("off", type_.off):
            self._choices |= {parameter.name: None for parameter in matches}
            return
        choices = [type_.choice_from_word(parameter, word, place) for parameter in matches]
        if all(parameter.declined for parameter in matches):
            raise InputError(type_.why_declined(matches[0]), place)
        for parameter, choice in zip(matches, choices, strict=True):
            if not parameter.declined:
                self._choices[parameter.name] = choice

    def _free_sites(self, pattern: str, place: str) -> list[Site]:
        matches = self._sites_named.get(pattern)
        if not matches:
            matches = [site for site in self._sites if any(fnmatchcase(name, pattern) for name in site.names)]
        if not matches:
            names = [name for site in self._sites for name in site.names] + self._sum_names
            qualified = [name for name in names if name.partition("@")[0].endswith(f".{pattern}")]
            hint = f"did you mean '{qualified[0]}'?" if qualified else suggest(pattern, names)
            raise InputError(f"unknown site '{pattern}'; {hint}", place)
        if matches[0].pinned and pattern in matches[0].names:
            raise InputError(f"the site '{pattern}' is pinned: {matches[0].pinned}", place)
        return [site for site in matches if not site.pinned]
