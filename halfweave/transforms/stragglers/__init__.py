"""Cut loops short and herd branches, where work-items of one group would wait for each other.

`controls` names the loops and the branches, `safety` says which of them may be changed, and `edits` changes them.
"""
