"""The OpenCL back end, on PyOpenCL. `backend`, `installation` and `diagnosis` load no driver, and the rest may."""
