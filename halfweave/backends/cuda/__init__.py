"""NVIDIA's GPUs through CUDA's driver API: NVRTC compiles, and cuda-bindings loads, launches and times."""
