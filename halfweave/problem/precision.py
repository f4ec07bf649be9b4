"""Tell a variant's changes of precision from its other changes."""

from halfweave.core.variants import Variant
from halfweave.transforms.sums.transformation import PRIVATE_SUM

from .space import Space


def in_original_formats(space: Space, variant: Variant) -> Variant:
    """The variant with its vectors, private sums, constants and so on, and every value in its declared format."""
    declared = {sum_.name: space.original.formats[sum_.site] for sum_ in space.sums}
    sums = {name: declared[name] for name in PRIVATE_SUM.chosen(variant) if name in declared}
    return space.original.with_parameters(variant.parameters | sums)


def changes_precision(space: Space, variant: Variant) -> bool:
    if variant.formats != space.original.formats or variant.arithmetic != space.original.arithmetic:
        return True
    return in_original_formats(space, variant).parameters != variant.parameters
