"""The parameters for stragglers: a cut for each loop, and herding for each branch."""

from collections.abc import Iterable, Mapping, Sequence

from halfweave.core.errors import InputError
from halfweave.core.variants import Choice
from halfweave.transforms.parameters import (
    Action,
    Offer,
    ParameterType,
    TunableParameter,
    as_list,
    function_and_line,
    function_of,
)

from .cuts import ENDINGS, FROM_PROFILE, KEEP, RUN_OUT, Cut

_PROBABILITIES = (0.9, 0.5)  # beside 1, if an aspect gives none
_MOST_CUTS = 1000


class LoopCut(ParameterType[Cut]):
    mark = "cut-loop"
    scope = "statement"
    priority = 1
    needs_aspect = True
    changes_control_flow = True
    action = "cutStragglers"
    action_target = "loop of a kernel that is launched"

    def parse(self, choice: Choice) -> Cut:
        return Cut.parse(choice)

    def offers(self, parameter: TunableParameter, choice: Choice) -> bool:
        if choice in parameter.choices:
            return True
        return self.waits_for_profile(parameter) and _with_threshold(choice, FROM_PROFILE) in parameter.choices

    def choice_from_word(self, parameter: TunableParameter, word: str, place: str) -> Choice:
        cut = Cut.from_user(word, RUN_OUT if parameter.can_run_out else KEEP, place)
        if cut.ending == RUN_OUT and not parameter.declined:
            self.check_can_run_out(parameter, place)
        return str(cut)

    def offer(self, action: Action) -> dict[str, Offer]:
        if len(action.arguments) > 3:
            raise InputError(
                "`cutStragglers` takes thresholds, probabilities and endings, each one or a list", action.place
            )
        thresholds, probabilities, endings = map(as_list, [*action.arguments, None, None, None][:3])
        cuts = _every_cut(thresholds, probabilities, endings, action.place)
        # A loop that is selected is meant itself, and not those inside it.
        names = action.names[:1] if action.join_point == "loop" else action.names
        offers = {}
        for name in names:
            loop = action.parameter(name)
            if set(endings) == {RUN_OUT} and not loop.declined:
                self.check_can_run_out(loop, action.place)
            possible = (cut for cut in cuts if loop.can_run_out or loop.declined or cut.ending == KEEP)
            offers[name] = Offer(tuple(dict.fromkeys(map(str, possible))))
        return offers

    def describe(self, name: str, value: Cut) -> tuple[str, str]:
        return f"{value.in_words} in ", function_and_line(name)

    def why_declined(self, parameter: TunableParameter) -> str:
        return f"A loop of {function_of(parameter.name)} cannot be cut: {parameter.declined} ({parameter.place})"

    def first_choices(self, choices: Sequence[Choice]) -> list[Choice]:
        """The plain caps, which cutting by chance has to beat."""
        return [choice for choice in choices if Cut.parse(choice).probability == 1]

    def later_choices(self, choices: Sequence[Choice], losses: Mapping[Choice, float]) -> list[Choice]:
        """The cuts by chance, each with the ending that did better as a cap at its threshold."""
        caps: dict[int, list[Choice]] = {}
        for cap in self.first_choices(choices):
            caps.setdefault(Cut.parse(cap).threshold, []).append(cap)
        better_endings = {
            threshold: Cut.parse(min(same_threshold, key=lambda cap: losses[cap])).ending
            for threshold, same_threshold in caps.items()
            if all(cap in losses for cap in same_threshold)
        }
        cuts = map(Cut.parse, choices)
        return [str(cut) for cut in cuts if cut.probability < 1 and cut.ending == better_endings.get(cut.threshold)]

    def check_can_run_out(self, loop: TunableParameter, place: str) -> None:
        if not loop.can_run_out:
            cause = f"{loop.name} cannot run out: it has no bound with a counter that is seen after the loop"
            raise InputError(cause, place)

    def waits_for_profile(self, parameter: TunableParameter) -> bool:
        """Whether it is a loop whose thresholds the divergence profile has still to give."""
        return self.owns(parameter.name) and any(
            Cut.parse(choice).threshold == FROM_PROFILE for choice in parameter.choices
        )

    def with_thresholds(self, loop: TunableParameter, thresholds: Iterable[int]) -> TunableParameter:
        choices = tuple(_with_threshold(choice, threshold) for threshold in thresholds for choice in loop.choices)
        return loop.model_copy(update={"choices": choices})


class BranchHerding(ParameterType[str]):
    mark = "herd-if"
    scope = "statement"
    choices = ("majority",)
    needs_aspect = True
    changes_control_flow = True
    action = "herd"
    action_target = "branch of a kernel that is launched"

    def describe(self, name: str, value: str) -> tuple[str, str]:
        return "herding in ", function_and_line(name)

    def why_declined(self, parameter: TunableParameter) -> str:
        return f"A branch of {function_of(parameter.name)} cannot be herded: {parameter.declined} ({parameter.place})"


CUT, HERD = LoopCut(), BranchHerding()


def _with_threshold(choice: Choice, threshold: int) -> str:
    return str(Cut.parse(choice)._replace(threshold=threshold))


def _every_cut(thresholds: list[object], probabilities: list[object], endings: list[object], place: str) -> list[Cut]:
    """A plain cap is always among them, since cutting by chance has to beat it."""
    if max(len(thresholds), 1) * (len(probabilities) + 1) > _MOST_CUTS:
        raise InputError(f"these are over the limit of {_MOST_CUTS:,} cuts for a loop", place)
    cuts = [
        Cut.checked(threshold, probability, ending, place)
        for threshold in thresholds or [1]
        for probability in (1, *(probabilities or _PROBABILITIES))
        for ending in endings or ENDINGS
    ]
    return cuts if thresholds else [cut._replace(threshold=FROM_PROFILE) for cut in cuts]
