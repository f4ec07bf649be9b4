"""Measurements, their history and fronts, and the rule for what may be recommended."""
