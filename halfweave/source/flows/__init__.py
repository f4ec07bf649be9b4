"""Which sites decide each operation's format, and how often it runs. The search's models start from this.

`estimate` works it out in a child process, and `dataflow` is the result, which the parent gets.
"""
