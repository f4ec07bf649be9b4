"""Precision tuning for OpenCL kernels."""
