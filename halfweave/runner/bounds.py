"""TEMPORARY: old names, until their users have moved."""

from halfweave.transforms.bounds.access import CannotCheck as CannotCheck

from .child.bounds.checked_pass import CheckedPass, CheckedTexts
from .child.bounds.checker import BoundsChecker as BoundsChecker
from .child.bounds.noise import differ_beyond_noise

_CheckedPass, _Texts, _differ_beyond_noise = CheckedPass, CheckedTexts, differ_beyond_noise
