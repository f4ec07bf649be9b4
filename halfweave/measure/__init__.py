"""Error metrics, timing statistics and energy meters."""
