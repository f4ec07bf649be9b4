"""The campaign file: its model, its expressions, its steps and its input data."""
