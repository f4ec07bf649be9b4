"""Submitting campaigns, listing them and controlling them."""
