"""Parse, build and run users' source in a child process, where a crash or a hang costs only one variant.

`handle.Runner` is the way in. `parent` starts the child, enforces its deadlines and finds out which variant has ended
it. `child` does the work, and `messages` has all that the two say to each other. `environment`, `confinement` and
`confine` decide what the child can see.
"""
