"""The parent process's side of a runner. Nothing here loads Clang or a driver."""
