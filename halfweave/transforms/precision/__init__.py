"""Give sites other formats: rewrite their declarations, and the expressions that use them.

`retyping` is the way in. `arithmetic` decides what each operation runs in, and `conversions` writes each rounding.
"""

EXACT = "exact"  # as a call's form, the exact built-in in place of the cheap one that the author wrote
