"""Merge neighbouring work-items into the lanes of vectors. docs/devices.md says what is merged, and how.

Vectors are made from a variant's scalar text, so they cannot differ from it in the rules for formats. `merging` is the
way in. `constructs`, `positions`, `local_sizes` and `independence` say what rules it out, and `statements` and `lanes`
write the vector code.
"""
