"""A campaign bound to its parsed sources: its space, its aspect and its fingerprint."""
