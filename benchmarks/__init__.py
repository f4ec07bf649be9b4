"""Benchmarks. `make benchmark` runs them; they need a quiet machine."""
