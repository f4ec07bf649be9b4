"""The search, which decides what to measure next.

`loop` runs a search. The `scheduler` shares out its time, and `closing` proves its winners. One of the `samplers`,
which users know as strategies, picks the new variants. `axes` lists all that a variant can choose.
"""
