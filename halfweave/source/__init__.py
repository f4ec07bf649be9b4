"""Read a kernel's source: Clang, the tree, text edits, dependence and sites."""
