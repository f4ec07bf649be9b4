/* A third shows whether the device really computes in double. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void third(__global double *x) { x[get_global_id(0)] /= 3; }
