"""Keep a sum into global memory in a private variable while its loop runs."""
