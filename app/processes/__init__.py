"""The other processes that the server starts or wakes: parsers, the local worker, and remote workers."""
