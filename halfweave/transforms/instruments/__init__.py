"""The original with code added that counts operations, or records ranges or divergence."""
