"""Text that only the runner's builds need, and that no export has."""
