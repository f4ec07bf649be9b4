"""CUDA C++: how it is read, and how woven text is spelled in it."""
