"""Checksums: find and correct faults in a matrix product, and inject faults to try that."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from halfweave.core.errors import InputError, within
from halfweave.core.variants import Choice, Variant
from halfweave.languages.registry import DEFAULT_LANGUAGE
from halfweave.transforms.parameters import (
    Action,
    Offer,
    ParameterType,
    Tried,
    TunableParameter,
    function_of,
    stored_choices,
)
from halfweave.transforms.transformation import Transformation

from . import checksum_kernel
from .limits import MOST_FAULTS

if TYPE_CHECKING:
    from halfweave.transforms.kernels import ParsedKernels
    from halfweave.transforms.weaving import Weaving
    from halfweave.transforms.woven_variant import WovenVariant

_NEEDS_FORMULA = "an aspect's `protect` says what the product is"


class ProductProtection(ParameterType[str]):
    mark = "protect-product"
    choices = ("checksums",)
    tried = Tried.ALWAYS
    needs_aspect = True
    changes_host = True
    action = "protect"
    action_target = "kernel that is launched"

    def hint_if_none(self) -> str:
        return _NEEDS_FORMULA

    def offer(self, action: Action) -> dict[str, Offer]:
        from .products import Products

        products, arguments = action.kernels.analysis(Products), action.arguments
        if len(arguments) > 1 or not all(isinstance(argument, str) for argument in arguments):
            cause = '`protect` takes the product\'s formula, such as "c = alpha * a @ b + beta * c"'
            raise InputError(cause, action.place)
        offers = {}
        for name in action.names:
            kernel = function_of(name)
            if kernel not in action.kernels.launched:
                continue
            with within(f"{action.place}: protecting {kernel}"):
                formula = arguments[0] if arguments else products.guess(kernel)
                if formula is None:
                    raise InputError('say what it computes, as in protect("c = alpha * a @ b + beta * c")')
                offers[name] = Offer(self.choices, products.checked(kernel, formula))
        return offers

    def describe(self, name: str, value: str) -> tuple[str, str]:
        return "checksums around ", function_of(name)

    def describe_choices(self, parameter: TunableParameter) -> str:
        return f"{super().describe_choices(parameter)}, as {parameter.formula}"


class FaultRate(ParameterType[float]):
    """The mean number of bits that are flipped in one product."""

    mark = "inject-faults"
    tried = Tried.ALWAYS
    needs_aspect = True
    changes_host = True
    action = "injectFaults"
    action_target = "kernel that is launched"

    def hint_if_none(self) -> str:
        return _NEEDS_FORMULA

    def choice_from_word(self, parameter: TunableParameter, word: str, place: str) -> Choice:
        try:
            rate = float(word)
        except ValueError:
            rate = math.nan
        return _checked_rate(rate, place)

    def offer(self, action: Action) -> dict[str, Offer]:
        rate = _checked_rate(action.arguments[0] if len(action.arguments) == 1 else None, action.place)
        names = [name for name in action.names if PROTECT.name_for(function_of(name)) in action.earlier]
        if not names:
            raise InputError("`injectFaults` needs a `protect` before it, which says what the product is", action.place)
        return dict.fromkeys(names, Offer((rate,)))

    def describe(self, name: str, value: float) -> tuple[str, str]:
        return f"injected faults, {value:g} to a product, in ", function_of(name)


PROTECT, FAULTS = ProductProtection(), FaultRate()


class Checksums(Transformation):
    name = "protection"
    title = "checksums"
    languages = ("opencl",)
    parameter_types = (PROTECT, FAULTS)

    def parameters(self, kernels: "ParsedKernels", offers: Mapping[str, Offer]) -> list[TunableParameter]:
        """List the kernels whose formula an aspect gives, or that look like a plain product."""
        from .products import Products

        products, sources = kernels.analysis(Products), kernels.sources
        parameters = []
        for kernel, function in sources.kernels.items():
            if kernel not in kernels.launched:
                continue
            offer = offers.get(PROTECT.name_for(kernel))
            formula = offer.formula if offer else None
            if formula is None and (guess := products.guess(kernel)):
                with suppress(InputError):
                    formula = products.checked(kernel, guess)
            if formula:
                place = sources.declarations[function.result].place
                for type_ in self.parameter_types:
                    parameters.append(TunableParameter(name=type_.name_for(kernel), place=place, formula=formula))
        return parameters

    def finish(self, weaving: "Weaving") -> None:
        from .products import Products
        from .program import InjectedFaults

        products = weaving.kernels.analysis(Products)
        for name, choice in stored_choices(weaving.variant, PROTECT, FAULTS).items():
            kernel = function_of(name)
            if kernel not in weaving.program.kernels:
                continue
            formula = str(weaving.settings.parameters[name].formula)
            try:
                checksums = products.checksum_program(kernel, formula, weaving)
                text = checksums.text if PROTECT.owns(name) else None
            except InputError as error:
                raise InputError(error.cause, PROTECT.name_for(kernel)) from None
            if checksums.file in weaving.kernels.sources.files:
                raise InputError("the checksums' program has this name too; rename the file", checksums.file)
            if text is None:
                weaving.for_runner.append(InjectedFaults(kernel, checksums.product, FAULTS.parse(choice)))
            else:
                weaving.added_programs[checksums.file] = text
                weaving.for_runner.append(checksums)

    def host_changes(self, variant: Variant, woven: "WovenVariant") -> list[str]:
        from .program import ChecksumProgram

        return [checksums.host_change for checksums in woven.for_runner(ChecksumProgram)]

    def added_files(self, parameters: tuple[TunableParameter, ...]) -> list[str]:
        protected = (parameter.name for parameter in parameters if parameter.choices and PROTECT.owns(parameter.name))
        return [checksum_kernel(function_of(name)) + DEFAULT_LANGUAGE.suffix for name in protected]


def _checked_rate(rate: object, place: str) -> float:
    if not (isinstance(rate, int | float) and 0 <= rate <= MOST_FAULTS):
        raise InputError(f"a rate is the number of faults in a product, from 0 to {MOST_FAULTS:,}, such as 0.5", place)
    return float(rate)
