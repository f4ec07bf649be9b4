"""Stored aspects, with versions."""
