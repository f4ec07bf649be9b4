"""The changes that a variant makes to a kernel's text, and the instruments that watch a kernel run.

`weave` is the way in. It gives each source file a `Weaving`, which `precision` and each `Transformation` of the
`registry` add their edits to, and which ends as a `Woven`. New text is spelled by the language's `Prelude`.
"""
