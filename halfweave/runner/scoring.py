"""Score a variant's outputs against the reference's."""

from collections.abc import Mapping

import numpy as np

from ..campaign.plan import Plan
from ..errors import RunError
from ..layout import Data, FieldPath
from ..measure.error import METRICS, NonFinite, Reference


class OutputNotFinite(Exception):
    pass


class Scorer:
    """Each field of a struct is an output of its own: one with large values would hide the others' errors."""

    def __init__(self, plan: Plan, outputs: Mapping[str, Data]) -> None:
        self._plan = plan
        self._quality = plan.campaign.quality
        self._references: dict[tuple[str, FieldPath], Reference] = {}
        for name, data in outputs.items():
            for leaf in plan.inputs[name].layout.leaves:
                settings = self._quality.rule_for(_label(name, leaf.path)).settings
                self._references[name, leaf.path] = Reference(data[leaf.path], leaf.base, settings)
        if not any(reference.values.size for reference in self._references.values()):
            cause = "the reference's outputs hold nothing but NaNs and infinities; check the inputs, and that"
            raise RunError(f"{cause} the kernel reads only inside its buffers", plan.file)

    def warnings(self) -> list[str]:
        found = []
        for (name, path), reference in self._references.items():
            what = f"the reference's output '{_label(name, path)}'"
            if reference.left_out:
                share = f"{reference.left_out:,} of its {reference.all.size:,} values"
                found.append(f"{what} is not finite in {share}, which are left out of the error")
            elif not path and not reference.values.any():
                found.append(f"{what} is all zeros; does a kernel write it?")
        return found

    def score(self, outputs: Mapping[str, Data], *, every_metric: bool) -> tuple[float, dict[str, dict[str, float]]]:
        """The variant's error, and the metrics of each output."""
        metrics, counted = {}, {}
        for (name, path), reference in self._references.items():
            label, values = _label(name, path), outputs[name][path]
            metric = self._quality.rule_for(label).metric
            try:
                metrics[label] = reference.compare(values, METRICS if every_metric else [metric])
            except NonFinite as found:
                index = np.unravel_index(found.index, (*self._plan.shapes[name], *values.shape[1:]))
                first = f"{label}{list(map(int, index))} is {found.got:g} where the reference has {found.wanted:g}"
                raise OutputNotFinite(f"{first} ({found.count:,} such values of {values.size:,})") from None
            counted[label] = metrics[label][metric]
        return self._quality.error_of(counted), metrics


def _label(name: str, path: FieldPath) -> str:
    return ".".join((name, *path))
