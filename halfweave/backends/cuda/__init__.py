"""NVIDIA's GPUs, through cuda-bindings."""
