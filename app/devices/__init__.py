"""The workers that have joined, and their devices."""
