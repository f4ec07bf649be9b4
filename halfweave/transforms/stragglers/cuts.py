"""A cut: how the work-items that stay longest in a loop are stopped."""

from typing import NamedTuple

from halfweave.core.errors import InputError

KEEP, RUN_OUT = "keep", "run-out"
ENDINGS = (RUN_OUT, KEEP)
FROM_PROFILE = 0  # in place of a threshold, until the divergence profile has given some
_PROFILE_WORD = "profile"
_MOST_ITERATIONS = 10**9


class Cut(NamedTuple):
    threshold: int  # the iterations that every work-item may run
    probability: float  # that a work-item stops there
    ending: str

    def __str__(self) -> str:
        """Return the form that a variant stores."""
        threshold = _PROFILE_WORD if self.threshold == FROM_PROFILE else self.threshold
        return f"{threshold}:{self.probability:g}:{self.ending}"

    @classmethod
    def parse(cls, stored: object) -> "Cut":
        threshold, probability, ending = str(stored).split(":")
        return cls(FROM_PROFILE if threshold == _PROFILE_WORD else int(threshold), float(probability), ending)

    @classmethod
    def checked(cls, threshold: object, probability: object, ending: object, place: str) -> "Cut":
        if type(threshold) is not int or not 1 <= threshold <= _MOST_ITERATIONS:
            raise InputError(f"a threshold is a number of iterations from 1 to {_MOST_ITERATIONS:,}", place)
        if not (isinstance(probability, int | float) and 0 <= probability <= 1):
            raise InputError("a probability is from 0 to 1", place)
        if ending not in ENDINGS:
            raise InputError(f'a cut ends with "{RUN_OUT}" or "{KEEP}"', place)
        # It gets the digits of its stored form, so that it is the same when it is read back.
        return cls(threshold, float(f"{abs(probability):g}"), str(ending))

    @classmethod
    def from_user(cls, text: str, default_ending: str, place: str) -> "Cut":
        """Read what `--set` gives, which may leave out the probability and the ending."""
        words = text.split(":")
        if len(words) == 1:
            words.append("1")
        if len(words) == 2:
            words.append(default_ending)
        try:
            threshold, probability, ending = words
            return cls.checked(int(threshold), float(probability), ending, place)
        except ValueError:
            raise InputError("write ROUNDS[:PROBABILITY[:run-out|keep]], as in 200:0.9, or off", place) from None

    @property
    def in_words(self) -> str:
        which = "a cap" if self.probability == 1 else f"{100 * self.probability:g}% of stragglers cut"
        rounds = "round" if self.threshold == 1 else "rounds"
        ending = " (as if run out)" if self.ending == RUN_OUT else ""
        return f"{which} after {self.threshold:,} {rounds}{ending}"
