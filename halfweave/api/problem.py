"""The name under which tests/released/surface.py finds `Options`."""

from .options import Options

__all__ = ["Options"]
