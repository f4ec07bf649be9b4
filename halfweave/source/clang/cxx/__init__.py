"""Lower CUDA C++ to the tree that C has.

Namespaces are flattened, methods and instantiations of templates become functions, and the structs that stand for
numbers and vectors become those. What has no counterpart in C is marked, so that the analyses pin or decline it.
"""
