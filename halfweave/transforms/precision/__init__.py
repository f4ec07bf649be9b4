"""Give sites other formats: rewrite their declarations, and the expressions that use them."""

EXACT = "exact"  # as a call's form, the exact built-in in place of the cheap one that the author wrote
