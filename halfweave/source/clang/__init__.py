"""Parse with Clang, and lower its tree to that of `terms`. No other package imports Clang or sees a cursor."""
