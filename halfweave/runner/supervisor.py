"""TEMPORARY: old names, until their users have moved."""

from halfweave.backends.registry import DEFAULT_BACKEND

NO_DEVICE = DEFAULT_BACKEND.advice.no_device
