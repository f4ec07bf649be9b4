"""What the engine has to know of an error metric."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from halfweave.measure.magnitudes import power_mean

from .differences import Differences, Distance


class Metric(ABC):
    """Campaigns and results store a metric by its name. `metric_of` gives the object."""

    name: str
    power: float  # of the mean that its loss takes over the values: 1, 2 for a root mean square, or inf for a maximum
    other_names: tuple[str, ...] = ()  # that users may write, such as Kernel Tuner's
    title: str = ""  # for people, if that is not the name
    unit: str = ""
    higher_is_better: bool = False
    perfect: float = 0.0  # the figure of an output that equals its reference
    default_budget: float | None = None  # only if one value suits most kernels
    settings: tuple[str, ...] = ()  # the fields of `Settings` that it reads
    distance: Distance = "absolute"  # the error of a single value, by which the worst one is picked
    is_for_pictures: bool = False  # so the report shows the outputs as pictures

    @abstractmethod
    def compute(self, differences: Differences) -> float:
        """The figure of an output that differs from its reference. All the values are finite."""

    def combined(self, figures: Sequence[float], counts: Sequence[int]) -> float:
        """The figure of a whole output, from those of its chunks and their numbers of values."""
        if len(set(figures)) == 1:
            return figures[0]
        losses = [0 if figure == self.perfect else self.loss(figure) for figure in figures]
        return self.figure_of(power_mean(losses, counts, self.power))

    @property
    def label(self) -> str:
        """The title with the unit, as in "PSNR (dB)"."""
        title = self.title or self.name
        return f"{title} ({self.unit})" if self.unit else title

    def worst(self, figures: Iterable[float]) -> float:
        return min(figures) if self.higher_is_better else max(figures)

    def meets(self, figure: float, budget: float) -> bool:
        return figure >= budget if self.higher_is_better else figure <= budget

    def loss(self, figure: float) -> float:
        """The figure on a scale that starts at zero, and grows in proportion to the error."""
        return self.perfect - figure if self.higher_is_better else figure

    def figure_of(self, loss: float) -> float:
        """The figure that has this loss."""
        return self.perfect - loss if self.higher_is_better else loss

    def share_of_budget(self, figure: float, budget: float) -> float:
        """The figure's loss over the budget's."""
        loss, allowed = self.loss(figure), self.loss(budget)
        if allowed > 0:
            return loss / allowed
        # Any error misses a budget of none, and a larger one still has to count as worse.
        return 2 + loss if loss else 0.0

    def budget_warning(self, budget: float) -> str | None:
        """What to tell a user whose budget is most likely a mistake."""
        return None
