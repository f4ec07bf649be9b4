"""The limits of checksums and of injected faults."""

MOST_SUSPECTS = 8  # rows, and columns, that checksums look into; more have the product repeated
MOST_FAULTS = 1000  # in one product
