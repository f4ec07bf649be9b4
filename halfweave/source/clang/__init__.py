"""Parse with Clang, and lower its tree to that of `source.tree`. No other package imports Clang or sees a cursor."""
