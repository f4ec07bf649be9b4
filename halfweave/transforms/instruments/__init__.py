"""The original with code added that counts operations, or notes ranges or divergence."""
