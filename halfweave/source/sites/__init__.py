"""Sites: the groups of declarations that a variant gives one format."""

from .byte_offsets import OffsetFacts
from .grouping import find_sites
from .names import told_apart
from .site_set import Sites

__all__ = ["OffsetFacts", "Sites", "find_sites", "told_apart"]
