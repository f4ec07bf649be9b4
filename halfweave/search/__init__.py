"""Strategies, the loop that runs one against a runner, and fronts."""
