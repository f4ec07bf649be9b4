"""The error metrics that a campaign may name. docs/measuring.md defines them.

A new metric is a subclass of `Metric` in a file here, and a line in `_CLASSES`. The campaign's schema and messages, the
form and the results all read `METRICS`.
"""

from pkgutil import resolve_name

from .external import External
from .metric import Metric

# Each is "module:class". Results list the metrics in this order.
_CLASSES = (
    "absolute:Nrmse",
    "absolute:Rmse",
    "absolute:Mse",
    "absolute:Mae",
    "absolute:MaxAbsolute",
    "relative:MaxRelative",
    "relative:MeanRelative",
    "relative:RmsRelative",
    "logarithmic:Male",
    "logarithmic:Rmsle",
    "ulps:MaxUlp",
    "ulps:MeanUlp",
    "psnr:Psnr",
    "mismatch:Mismatch",
)
_INSTANCES: list[Metric] = [resolve_name(f"{__name__}.{path}")() for path in _CLASSES]

METRICS = {metric.name: metric for metric in _INSTANCES}
DEFAULT_METRIC = "nrmse"
CUSTOM = "custom"  # the metric that a user's Python function computes
_NAMED_CUSTOM = f"{CUSTOM}: "


def metric_of(name: str) -> Metric:
    """The object for any name that results hold, which may also be a custom one or a goal's "share of budget"."""
    if name in METRICS:
        return METRICS[name]
    return External(name, "custom metric" if name == CUSTOM else name.removeprefix(_NAMED_CUSTOM))


def named_custom(title: str) -> str:
    """What results call a function that its user has named. No built-in metric can be mistaken for it."""
    return f"{_NAMED_CUSTOM}{title}"


def own_name(written: str) -> str:
    """A metric's own name, for any that users may write. An unknown one comes back in lower case."""
    name = written.strip().lower().replace(" ", "_")
    return next((metric.name for metric in METRICS.values() if name in metric.other_names), name)
