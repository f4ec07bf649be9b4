"""Results that were measured elsewhere, and uploaded."""
