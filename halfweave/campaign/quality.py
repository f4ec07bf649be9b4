"""A campaign's rules for error."""

import math
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from halfweave.core.errors import suggest
from halfweave.measure.error import CUSTOM, MAX_PSNR, METRICS, Settings

from .fields import Number, Table
from .file_keys import FileKeys

DEFAULT_BUDGET = 1e-3  # of nrmse. The other metrics have units, or no value that suits most kernels.

# Kernel Tuner's names for the same metrics.
_OTHER_NAMES = {"mre": "mean_rel", "rmsre": "rms_rel", "max": "max_abs", "mean_abs": "mae", "ulp": "max_ulp"}
_COMPUTED = ("double", "original")
_READ_BY = {
    "floor": ("max_rel", "mean_rel", "rms_rel", "male", "rmsle", "mismatch"),
    "peak": ("psnr",),
    "tolerance": ("mismatch",),
}


def _metric_named(name: str) -> str:
    key = name.strip().lower().replace(" ", "_")
    key = _OTHER_NAMES.get(key, key)
    if key not in (*METRICS, CUSTOM):
        raise ValueError(f"unknown metric '{name}'; {suggest(key, METRICS)}")
    return key


def _checked_reference(reference: str) -> str:
    if reference not in _COMPUTED and not PurePath(reference).suffix:
        raise ValueError(f"it is double, original, or a file with the outputs; {suggest(reference, _COMPUTED)}")
    return reference


class Rule(Table):
    metric: Annotated[str, AfterValidator(_metric_named)] = "nrmse"
    budget: Annotated[Number, Field(ge=0)] | None = None
    floor: Annotated[Number, Field(gt=0)] | None = None
    peak: Annotated[Number, Field(gt=0)] | None = None
    tolerance: Annotated[Number, Field(ge=0)] | None = None

    @property
    def settings(self) -> Settings:
        return Settings(self.floor, self.peak, self.tolerance)

    def share_of_budget(self, figure: float) -> float:
        """Above 1 exactly when the budget is not met."""
        assert self.budget is not None
        if self.metric == "psnr":
            met, share = figure >= self.budget, 10 ** min((self.budget - figure) / 20, 300)
        else:
            met, share = figure <= self.budget, figure / self.budget if self.budget else figure and 2 + figure
        return min(share, 1.0) if met else min(max(share, math.nextafter(1, 2)), 1e300)


def _with_dotted_names(outputs: Any) -> Any:
    """TOML reads `hit.w = {…}` as a table `w` inside a table `hit`."""
    if not isinstance(outputs, dict):
        return outputs
    rules = {}
    for name, table in outputs.items():
        entries = table.items() if isinstance(table, dict) else ()
        inner = {key: value for key, value in entries if isinstance(value, dict)}
        if not inner:
            rules[name] = table
            continue
        if own := {key: value for key, value in entries if key not in inner}:
            rules[name] = own
        rules |= _with_dotted_names({f"{name}.{key}": value for key, value in inner.items()})
    return rules


class Quality(Rule):
    reference: Annotated[str, AfterValidator(_checked_reference)] = "double"
    reference_keys: Annotated[FileKeys, Field(exclude=True)] = FileKeys()  # how a file of outputs is read
    share_of_change: Annotated[Number, Field(ge=0)] = 0.1
    outputs: Annotated[dict[str, Rule], BeforeValidator(_with_dotted_names)] = {}

    @model_validator(mode="before")
    @classmethod
    def _default_budget(cls, table: Any) -> Any:
        if isinstance(table, dict) and table.get("budget") is None:
            is_nrmse = str(table.get("metric", "nrmse")).strip().lower() == "nrmse"
            return table | {"budget": DEFAULT_BUDGET} if is_nrmse else table
        return table

    @model_validator(mode="after")
    def _rules_have_budgets(self) -> Self:
        for name in self.outputs:
            rule = self.rule_for(name)
            if rule.budget is None:
                raise ValueError(f"the rule for the output '{name}' needs a budget")
        return self

    @model_validator(mode="after")
    def _keys_have_a_file(self) -> Self:
        if self.reference_keys.given and not self.reference_file:
            raise ValueError("`reference_keys` goes with a `reference` that is a file")
        return self

    @property
    def reference_file(self) -> str | None:
        return None if self.reference in _COMPUTED else self.reference

    @property
    def has_default_reference(self) -> bool:
        """Only then may the original take its place."""
        return "reference" not in self.model_fields_set

    @property
    def is_custom(self) -> bool:
        return any(rule.metric == CUSTOM for rule in (self, *self.outputs.values()))

    def rule_for(self, output: str) -> Rule:
        """For `name`, or a field or component of it such as `name.pos.w`.

        A rule takes over what it leaves out from the nearest one around it, unless its metric differs.
        """
        outer = self.rule_for(output.rpartition(".")[0]) if "." in output else self
        if (own := self.outputs.get(output)) is None:
            return outer
        given = own.model_dump(exclude_none=True, exclude_unset=True)
        for rule in (outer, self):
            if given.get("metric", rule.metric) == rule.metric:
                return rule.model_copy(update=given)
        if own.metric == "nrmse" and own.budget is None:
            return own.model_copy(update={"budget": DEFAULT_BUDGET})
        return own

    @property
    def idle_settings(self) -> list[str]:
        """Those that are given, and that no rule's metric reads."""
        rules = [self, *map(self.rule_for, self.outputs)]
        return [
            key
            for key, metrics in _READ_BY.items()
            if (given := [rule.metric for rule in rules if getattr(rule, key) is not None])
            and set(given).isdisjoint(metrics)
        ]

    def error_of(self, figures: dict[str, float]) -> float:
        """One figure from those of the outputs, each in the metric of its rule."""
        if self.outputs:
            return max(self.rule_for(name).share_of_budget(figure) for name, figure in figures.items())
        return (min if self.metric == "psnr" else max)(figures.values())

    def loses_change(self, share: float | None) -> bool:
        return share is not None and share > self.share_of_change

    def is_met_by(self, error: float | None, share_of_change: float | None) -> bool:
        return error is not None and self.goal.met_by(error) and not self.loses_change(share_of_change)

    def share_of_untouched(self, output: str, figure: float, untouched: float) -> float | None:
        """An output's error over that of leaving it as it was. None if the metric sees no change to deliver."""
        metric = self.rule_for(output).metric
        if untouched == (MAX_PSNR if metric == "psnr" else 0):
            return None
        goal = Goal(metric=metric, budget=None)
        return min(goal.loss(figure) / goal.loss(untouched), 1e300)

    def deciding(self, figures: dict[str, float]) -> str:
        """The output that the error comes from."""
        return max(figures, key=lambda name: self.loss_of(name, figures[name]))

    def loss_of(self, output: str, figure: float) -> float:
        return self.goal.loss(self.error_of({output: figure}))

    @property
    def goal(self) -> "Goal":
        return (
            Goal(metric="share of budget", budget=1) if self.outputs else Goal(metric=self.metric, budget=self.budget)
        )


class Goal(Table):
    """What a variant's `error` means, and how much of it is allowed."""

    metric: str
    budget: float | None

    @property
    def is_floor(self) -> bool:
        """Whether more is better."""
        return self.metric == "psnr"

    def with_budget(self, budget: float) -> "Goal":
        return self.model_copy(update={"budget": budget})

    def loss(self, error: float) -> float:
        """Grows as the result gets worse, whatever the metric."""
        return 10 ** min(-error / 20, 300) if self.is_floor else error

    def met_by(self, error: float) -> bool:
        if self.budget is None:
            return True
        return error >= self.budget if self.is_floor else error <= self.budget
