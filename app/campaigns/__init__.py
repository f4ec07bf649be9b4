"""Campaigns and their variants."""
