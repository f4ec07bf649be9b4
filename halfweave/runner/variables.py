"""TEMPORARY: old names, until their users have moved."""

from halfweave.backends.opencl.devices import shares_variables as shares_variables
