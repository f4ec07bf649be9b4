"""Give sites other formats."""
