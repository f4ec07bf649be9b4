"""TEMPORARY"""

from .proof import sentence, why_not

__all__ = ["sentence", "why_not"]
