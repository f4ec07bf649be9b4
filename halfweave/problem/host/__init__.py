"""What a host program passes to the kernels, and what it has to change for a variant."""
