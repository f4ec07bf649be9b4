"""The choices that are not worth trying: formats that overflow, and changes that can save no time or no bytes."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from halfweave.core.formats import FITTED_FORMATS, FLOAT, FORMATS, width
from halfweave.core.variants import Variant
from halfweave.problem.summary import Summary
from halfweave.results.history import History
from halfweave.results.objectives import objective_of
from halfweave.results.single_sites import start_of

from .axes import ArithmeticAxis, Axis, FormatAxis, TransformationAxis

_NEGLIGIBLE = 0.02  # of a long pass's time

Overflow = tuple[tuple[str, ...], str]  # sites that get one format, and the format


def overflows(history: History) -> list[Overflow]:
    """Where the original has values that a format cannot hold."""
    space, ranges = history.summary.space, history.latest[history.original_id].ranges
    if ranges is None:
        return []
    start, found = start_of(space), []
    for sites, choices in space.dimensions.items():
        largest = max((ranges.of_sites[site].largest for site in sites if site in ranges.of_sites), default=0)
        plain = (format_ for format_ in choices if format_ not in FITTED_FORMATS)
        narrower = (format_ for format_ in plain if width(format_) < width(start.formats[sites[0]]))
        found += [(sites, format_) for format_ in narrower if largest >= FORMATS[format_].overflows_from]
    return found


def alone(history: History, overflow: Overflow) -> Variant:
    sites, format_ = overflow
    return start_of(history.summary.space).with_formats(dict.fromkeys(sites, format_))


def ruled_out(history: History) -> frozenset[Overflow]:
    """An overflow does no harm to a huge first value of a minimum, say. The variant that has only that one tells."""

    def is_harmless(overflow: Overflow) -> bool:
        measured = history.latest.get(alone(history, overflow).key)
        return measured is not None and history.within_budget(measured)

    return frozenset(overflow for overflow in overflows(history) if not is_harmless(overflow))


def without_overflows(axes: Iterable[Axis], excluded: Collection[Overflow]) -> Iterator[Axis]:
    for axis in axes:
        if isinstance(axis, FormatAxis):
            yield replace(axis, formats=tuple(name for name in axis.formats if (axis.sites, name) not in excluded))
        else:
            yield axis


def worth_trying(axes: Iterable[Axis], summary: Summary) -> list[Axis]:
    if objective_of(summary).is_timed:
        return _where_time_goes(axes, summary)
    return [_for_bytes(axis, summary) for axis in axes]


def _for_bytes(axis: Axis, summary: Summary) -> Axis:
    """Only a buffer saves bytes. Any other site may still get wider, which leaves more of the budget to the buffers."""
    if isinstance(axis, ArithmeticAxis):
        return ArithmeticAxis(summary.space.arithmetics or (FLOAT,))
    if isinstance(axis, FormatAxis) and summary.dataflow.stored.keys().isdisjoint(axis.sites):
        start = start_of(summary.space).formats[axis.sites[0]]
        return replace(
            axis, formats=tuple(name for name in axis.formats if name == start or width(name) > width(start))
        )
    return axis


def _where_time_goes(axes: Iterable[Axis], summary: Summary) -> list[Axis]:
    """In a long pass, the axes that can gain something, those with the most time behind them first.

    A buffer stays in, whichever kernels use it, since a narrower one saves memory.
    """
    if summary.original_pass is None or not summary.has_long_pass:
        return list(axes)
    shares, dataflow = summary.original_pass.kernel_shares, summary.dataflow

    def share_of(axis: Axis) -> float:
        names: Iterable[str] = ()
        if isinstance(axis, FormatAxis):
            names = axis.sites
        elif isinstance(axis, TransformationAxis):
            names = [axis.name]
        if not names or not all(name in dataflow.kernels_of for name in names):
            return 1
        return sum(
            shares.get(kernel, 0) for kernel in {kernel for name in names for kernel in dataflow.kernels_of[name]}
        )

    def is_buffer(axis: Axis) -> bool:
        return isinstance(axis, FormatAxis) and any(site in dataflow.stored for site in axis.sites)

    kept = [axis for axis in axes if share_of(axis) >= _NEGLIGIBLE or is_buffer(axis)]
    formats = sorted((axis for axis in kept if isinstance(axis, FormatAxis)), key=lambda axis: -share_of(axis))
    return [*formats, *(axis for axis in kept if not isinstance(axis, FormatAxis))]
