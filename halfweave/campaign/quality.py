"""A campaign's [quality] table: how error is measured, and how much of it is allowed."""

import math
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from halfweave.core.errors import suggest
from halfweave.measure.metrics import CUSTOM, DEFAULT_METRIC, METRICS, metric_of, named_custom, own_name
from halfweave.measure.metrics.differences import Settings

from .fields import Number, Table
from .file_keys import FileKeys

_COMPUTED = ("double", "original")  # the references that are no files
_LARGEST_SHARE = 1e300  # in place of infinity, which JSON lacks


def _checked_metric(written: str) -> str:
    name = own_name(written)
    if name not in METRICS and name != CUSTOM:
        raise ValueError(f"unknown metric '{written}'; {suggest(name, METRICS)}")
    return name


def _checked_reference(reference: str) -> str:
    if reference not in _COMPUTED and not PurePath(reference).suffix:
        raise ValueError(f"it is double, original, or a file with the outputs; {suggest(reference, _COMPUTED)}")
    return reference


def checked_metric_name(name: object) -> str:
    """It is shown in plots, which would take some characters for markup."""
    if not (isinstance(name, str) and name.strip() and len(name) <= 60 and name.isprintable()) or {*name} & {*"<>&"}:
        raise ValueError("a metric's name is one line of up to 60 characters, with no <, > or &")
    return name


class Rule(Table):
    """A metric with its settings and its budget."""

    metric: Annotated[str, AfterValidator(_checked_metric), Field(examples=list(METRICS))] = DEFAULT_METRIC
    budget: Annotated[Number, Field(ge=0)] | None = None
    floor: Annotated[Number, Field(gt=0)] | None = None
    peak: Annotated[Number, Field(gt=0)] | None = None
    tolerance: Annotated[Number, Field(ge=0)] | None = None

    @property
    def settings(self) -> Settings:
        return Settings(self.floor, self.peak, self.tolerance)

    def share_of_budget(self, figure: float) -> float:
        """The share is above 1 exactly when the budget is not met, however it was rounded."""
        assert self.budget is not None
        metric = metric_of(self.metric)
        share = metric.share_of_budget(figure, self.budget)
        if metric.meets(figure, self.budget):
            return min(share, 1.0)
        return min(max(share, math.nextafter(1, 2)), _LARGEST_SHARE)


def _with_dotted_names(outputs: Any) -> Any:
    """Flatten the rules, since TOML reads `hit.w = {…}` as a table `w` inside a table `hit`."""
    if not isinstance(outputs, dict):
        return outputs
    rules = {}
    for name, table in outputs.items():
        if not isinstance(table, dict):
            rules[name] = table
            continue
        inner = {f"{name}.{key}": value for key, value in table.items() if isinstance(value, dict)}
        own = {key: value for key, value in table.items() if not isinstance(value, dict)}
        if own or not inner:
            rules[name] = own
        rules |= _with_dotted_names(inner)
    return rules


class Quality(Rule):
    """The rule for all outputs, the rules of single ones, and the reference that they are compared with."""

    reference: Annotated[str, AfterValidator(_checked_reference)] = "double"
    reference_keys: Annotated[FileKeys, Field(exclude=True)] = FileKeys()  # how a file of outputs is read
    share_of_change: Annotated[Number, Field(ge=0)] = 0.1
    outputs: Annotated[dict[str, Rule], BeforeValidator(_with_dotted_names)] = {}
    # Of a custom metric. It vouches for the function, so it comes from whoever gives that, and never from a file.
    metric_name: SkipJsonSchema[Annotated[str, AfterValidator(checked_metric_name)] | None] = None

    @model_validator(mode="before")
    @classmethod
    def _default_budget(cls, table: Any) -> Any:
        if not isinstance(table, dict) or table.get("budget") is not None:
            return table
        budget = metric_of(own_name(str(table.get("metric", DEFAULT_METRIC)))).default_budget
        return table if budget is None else table | {"budget": budget}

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
        """Whether the campaign names no reference. Only then may the original take its place."""
        return "reference" not in self.model_fields_set

    @property
    def is_custom(self) -> bool:
        return any(rule.metric == CUSTOM for rule in (self, *self.outputs.values()))

    def rule_for(self, output: str) -> Rule:
        """The rule for an output, or for a field or component of it such as `name.pos.w`.

        A rule takes over what it leaves out from the nearest one around it, unless its metric differs.
        """
        outer = self.rule_for(output.rpartition(".")[0]) if "." in output else self
        own = self.outputs.get(output)
        if own is None:
            return outer
        given = own.model_dump(exclude_none=True, exclude_unset=True)
        for rule in (outer, self):
            if given.get("metric", rule.metric) == rule.metric:
                return rule.model_copy(update=given)
        default_budget = metric_of(own.metric).default_budget
        if own.budget is None and default_budget is not None:
            return own.model_copy(update={"budget": default_budget})
        return own

    @property
    def idle_settings(self) -> list[str]:
        """The settings that are given, and that the metric of no rule that has them reads."""
        rules = [self, *map(self.rule_for, self.outputs)]
        idle = []
        for key in Settings._fields:
            metrics = [metric_of(rule.metric) for rule in rules if getattr(rule, key) is not None]
            if metrics and not any(key in metric.settings for metric in metrics):
                idle.append(key)
        return idle

    def error_of(self, figures: dict[str, float]) -> float:
        """One figure from those of the outputs, each in the metric of its rule."""
        if self.outputs:
            return max(self.rule_for(name).share_of_budget(figure) for name, figure in figures.items())
        return metric_of(self.metric).worst(figures.values())

    def loses_change(self, share: float | None) -> bool:
        return share is not None and share > self.share_of_change

    def is_met_by(self, error: float | None, share_of_change: float | None) -> bool:
        return error is not None and self.goal.met_by(error) and not self.loses_change(share_of_change)

    def share_of_untouched(self, output: str, figure: float, untouched: float) -> float | None:
        """An output's error over that of leaving it as it was. None if the metric sees no change to deliver."""
        metric = metric_of(self.rule_for(output).metric)
        if untouched == metric.perfect:
            return None
        return min(metric.loss(figure) / metric.loss(untouched), _LARGEST_SHARE)

    def deciding(self, figures: dict[str, float]) -> str:
        """The output that the error comes from."""
        return max(figures, key=lambda name: self.loss_of(name, figures[name]))

    def loss_of(self, output: str, figure: float) -> float:
        return self.goal.loss(self.error_of({output: figure}))

    @property
    def goal(self) -> "Goal":
        if self.outputs:
            return Goal(metric="share of budget", budget=1)
        if self.metric == CUSTOM and self.metric_name:
            return Goal(metric=named_custom(self.metric_name), budget=self.budget)
        return Goal(metric=self.metric, budget=self.budget)


class Goal(Table):
    """What a variant's `error` means, and how much of it is allowed."""

    metric: str
    budget: float | None

    @property
    def is_floor(self) -> bool:
        """Whether more is better."""
        return metric_of(self.metric).higher_is_better

    def with_budget(self, budget: float) -> "Goal":
        return self.model_copy(update={"budget": budget})

    def loss(self, error: float) -> float:
        """A figure that grows as the result gets worse, whatever the metric."""
        return metric_of(self.metric).loss(error)

    def error_of(self, loss: float) -> float:
        return metric_of(self.metric).figure_of(loss)

    def met_by(self, error: float) -> bool:
        return self.budget is None or metric_of(self.metric).meets(error, self.budget)
