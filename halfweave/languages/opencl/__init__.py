"""OpenCL C: how it is parsed, and how woven text is spelled in it."""
