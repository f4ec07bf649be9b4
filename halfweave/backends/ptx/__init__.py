"""Reading and editing PTX, which NVRTC makes of a CUDA source."""
