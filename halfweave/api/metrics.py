"""Join a caller's metric function to a campaign."""

from halfweave.core.errors import InputError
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
    return setup
