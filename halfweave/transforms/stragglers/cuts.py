"""How a loop's stragglers are cut, as a variant's parameter spells it."""

from typing import NamedTuple

from halfweave.core.errors import InputError

KEEP, RUN_OUT = "keep", "run-out"
ENDINGS = (RUN_OUT, KEEP)
PROFILE = "profile"  # in place of a threshold, until the divergence profile has given some
_MOST_ROUNDS = 10**9


class Cut(NamedTuple):
    threshold: int  # the rounds that every work-item may run
    probability: float
    ending: str

    def __str__(self) -> str:
        return f"{self.threshold or PROFILE}:{self.probability:g}:{self.ending}"

    @classmethod
    def of(cls, choice: object) -> "Cut":
        threshold, probability, ending = str(choice).split(":")
        return cls(0 if threshold == PROFILE else int(threshold), float(probability), ending)

    @classmethod
    def checked(cls, threshold: object, probability: object, ending: object, place: str) -> "Cut":
        if type(threshold) is not int or not 1 <= threshold <= _MOST_ROUNDS:
            raise InputError(f"a threshold is a number of rounds from 1 to {_MOST_ROUNDS:,}", place)
        if not (isinstance(probability, int | float) and 0 <= probability <= 1):
            raise InputError("a probability is from 0 to 1", place)
        if ending not in ENDINGS:
            raise InputError(f'a cut ends with "{RUN_OUT}" or "{KEEP}"', place)
        return cls(threshold, float(f"{abs(probability):g}"), str(ending))

    @classmethod
    def typed(cls, text: str, ending: str, place: str) -> "Cut":
        """The probability and the ending may be left out."""
        words = text.split(":")
        try:
            threshold, probability, ending = *words, *("1", ending)[len(words) - 1 :]
            return cls.checked(int(threshold), float(probability), ending, place)
        except ValueError:
            raise InputError("write ROUNDS[:PROBABILITY[:run-out|keep]], as in 200:0.9, or off", place) from None
