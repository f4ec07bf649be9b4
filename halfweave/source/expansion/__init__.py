"""Measure what a source expands to, before Clang sees it.

Clang has no limit on macro expansion, and cannot be stopped or asked where it is. Thirty lines of macros keep it busy
until memory runs out. So a small preprocessor goes first. It only counts: all that is woven comes from Clang.
"""
