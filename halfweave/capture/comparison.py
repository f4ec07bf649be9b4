"""The error of all that a program has read back, against what it read in a run with its own kernels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from halfweave.campaign.quality import Quality
from halfweave.core.arrays import Array, as_doubles
from halfweave.core.layouts import Leaf
from halfweave.measure.error import NonFinite
from halfweave.measure.metrics import metric_of
from halfweave.measure.outliers import huge_from, may_be_rounding
from halfweave.measure.whole_reference import WholeReference

from .outputs import has_shrunk
from .reads import Read, Reads

Pair = tuple[Read, Read]  # what was wanted, and what was got

_BYTES_TOGETHER = 2**24
_NEIGHBOURS = 256  # the most reads by which threads can get ahead of each other
_SAMPLE = 64  # values, by which a thread's read is told from another's


class NotComparable(Exception):
    """The two runs differ in more than their numbers. The text says how."""


def error_of_reads(wanted: Reads, got: Reads, quality: Quality) -> float:
    wanted_groups, got_groups = wanted.groups(got), got.groups(wanted)
    if not wanted_groups:
        raise NotComparable("it has no call that reads results back")
    pairs_of: dict[str, list[Pair]] = defaultdict(list)
    for key, reads in wanted_groups.items():
        if key not in got_groups:
            raise NotComparable(f"it does not read '{reads[0].buffer}' back")
        for pair in _paired(reads, got_groups[key]):
            pairs_of[pair[0].buffer].append(pair)
    figures = {}
    for buffer, pairs in pairs_of.items():
        for leaf in pairs[-1][0].layout.leaves:
            label = ".".join((buffer, *leaf.path))
            figures[label] = _figure(pairs, leaf, label, quality)
    return quality.error_of(figures)


def _paired(wanted: Sequence[Read], got: Sequence[Read]) -> list[Pair]:
    """A loop that runs until it converges may take more iterations, or fewer. Its last reads are its results."""
    if len(wanted) == len(got) and len({read.thread for read in wanted}) > 1:
        pairs = list(_paired_with_nearest(wanted, got))
    else:
        pairs = [*zip(wanted[:-1], got[:-1], strict=False), (wanted[-1], got[-1])]
        if len(wanted) != len(got):
            pairs = [*filter(_are_alike, pairs[:-1]), pairs[-1]]
    for first, second in pairs:
        if not _are_alike((first, second)):
            raise NotComparable(f"it reads {_elements(second)} in place of {_elements(first)}")
    return pairs


def _are_alike(pair: Pair) -> bool:
    first, second = pair
    return (first.first, first.raw.size, first.layout) == (second.first, second.raw.size, second.layout)


def _elements(read: Read) -> str:
    return f"{read.buffer}[{read.first}:{read.first + read.raw.size // read.layout.size}]"


def _paired_with_nearest(wanted: Sequence[Read], got: Sequence[Read]) -> Iterator[Pair]:
    """Threads read in any order."""
    left = [(read, _sample(read)) for read in got]
    for read in wanted:
        sample = _sample(read)
        distances = [
            float(np.abs(values - sample).sum()) if _are_alike((read, other)) else np.inf
            for other, values in left[:_NEIGHBOURS]
        ]
        yield read, left.pop(int(np.argmin(distances)))[0]


def _sample(read: Read) -> Array:
    leaves = [values.reshape(-1) for values in read.layout.unpack(read.raw).values()]
    sample = np.concatenate([as_doubles(values[:: max(1, values.size // _SAMPLE)]) for values in leaves])
    return np.asarray(np.clip(np.nan_to_num(sample), -1e300, 1e300))


def _figure(pairs: Sequence[Pair], leaf: Leaf, label: str, quality: Quality) -> float:
    """The worst of a buffer's reads taken together, and of its last read, which the earlier ones must not hide."""
    figures = []
    for together in _in_batches(pairs):
        wanted, got = (_values(reads, leaf) for reads in zip(*together, strict=True))
        figures += _figures(wanted, got, leaf, label, quality)
    if len(pairs) > 1 and all(_are_alike((read, pairs[-1][0])) for read, _ in pairs):
        last_wanted, last_got = (_values([read], leaf) for read in pairs[-1])
        if not has_shrunk(last_wanted, wanted):
            figures += _figures(last_wanted, last_got, leaf, label, quality)
    return metric_of(quality.rule_for(label).metric).worst(figures)


def _in_batches(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    batch: list[Pair] = []
    size = 0
    for pair in pairs:
        if batch and size + pair[0].raw.size > _BYTES_TOGETHER:
            yield batch
            batch, size = [], 0
        batch.append(pair)
        size += pair[0].raw.size
    yield batch


def _values(reads: Sequence[Read], leaf: Leaf) -> Array:
    values = np.concatenate([read.layout.unpack(read.raw)[leaf.path].reshape(-1) for read in reads])
    return values if values.dtype.kind in "iu" else as_doubles(values)


def _figures(wanted: Array, got: Array, leaf: Leaf, label: str, quality: Quality) -> list[float]:
    """Huge values are scored apart from the rest."""
    rule = quality.rule_for(label)
    reference = WholeReference(wanted, leaf.base, rule.settings)
    magnitudes = reference.magnitudes
    reference.split_at([start for start in huge_from(magnitudes) if not may_be_rounding(magnitudes, start, leaf.base)])
    try:
        return [group[rule.metric] for group in reference.score(got, [rule.metric], rule.metric).figures]
    except NonFinite as error:
        raise NotComparable(f"it reads {error.got:g} from '{label}' in place of {error.wanted:g}") from None
