"""Record what a running program does with OpenCL, and run that program with a variant."""
