"""The floating-point analysis: which declarations hold floating-point values, and where those values go.

It reads a program's syntax tree once, starting in `statements`. It enters the declarations into the `Program`, with
which of them must share a format (aliases) or keep theirs (pins), and makes a `Node` of each expression that involves
one. Sites are grouped from the first, and a change of precision rewrites the second.
"""
