"""Run the original with instruments in it, for its operations, its divergence and its ranges."""
