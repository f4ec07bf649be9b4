"""What depends on what in a campaign's kernels, through data and through control.

`Dependence` answers questions about a graph whose nodes are variables, memory, controls and functions. It errs towards
more dependence: it does not tell elements, fields or the calls of one helper apart. `effects` has the simpler facts
about single functions.
"""

from .graph import POSITION, Dependency, Edge, Governors, Hazard, Held, declares
from .queries import Dependence

__all__ = ["POSITION", "Dependence", "Dependency", "Edge", "Governors", "Hazard", "Held", "declares"]
