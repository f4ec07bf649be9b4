"""CUDA with no GPU: NVRTC's PTX, translated for a processor's OpenCL runtime."""
