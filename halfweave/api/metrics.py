"""Join a caller's metric function to a campaign."""

from halfweave.campaign.quality import checked_metric_name
from halfweave.core.errors import InputError
from halfweave.problem.fingerprint import with_metric_name
from halfweave.problem.summary import Setup
from halfweave.runner.handle import Runner

from .functions import checked_metric
from .options import Options


def with_callers_metric(runner: Runner, setup: Setup, options: Options) -> Setup:
    """Have the runner score by the function, if the campaign's metric is one."""
    metric, quality = options.get("metric"), setup.summary.quality
    if not callable(metric):
        if quality.is_custom:
            raise InputError("this campaign's metric is a Python function, so give that function", "metric")
        return setup
    if not quality.is_custom:
        cause = f'this campaign is scored by {quality.metric}; a function needs metric = "custom" under [quality]'
        raise InputError(cause, "metric")
    runner.judge_by(checked_metric(metric))
    return _named(setup, options["metric_name"]) if "metric_name" in options else setup


def _named(setup: Setup, name: str) -> Setup:
    try:
        checked_metric_name(name)
    except ValueError as error:
        raise InputError(str(error), "metric_name") from None
    summary = setup.summary
    changes = {
        "quality": summary.quality.model_copy(update={"metric_name": name}),
        "fingerprint": with_metric_name(summary.fingerprint, name),
    }
    return Setup(summary=summary.model_copy(update=changes), device=setup.device)
