"""Settle the reference, and score outputs against it."""
