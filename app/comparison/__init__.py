"""Several campaigns on one plot."""
