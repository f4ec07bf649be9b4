"""Reading a kernel's source, in any language that has a `Frontend`.

`parse.parse_sources` is the way in. It goes through these packages in turn:

- `expansion` refuses a source whose macros or headers would grow without bound.
- `clang` parses it, and lowers Clang's tree to that of `tree`. Nothing else sees Clang.
- `tree` is the syntax tree: types, declarations, statements and expressions. Every analysis reads it.
- `floats` finds where floating-point values are held and where they go, and writes that into a `Program`.
- `program` defines that `Program`, and the nodes that a change of precision rewrites.

The rest works on the result. `sites` groups declarations that must share a format, `dependence` says what depends on
what, and `flows` estimates which sites decide each operation's format. `text` has the means to edit a source.
"""
