"""The child process that parses, builds and runs users' source, and its handle in the parent."""
