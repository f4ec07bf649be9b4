"""Build a variant, give it memory, and run its passes."""
