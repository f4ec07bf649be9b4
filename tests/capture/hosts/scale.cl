#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void scale(__global double *values)
{
    values[get_global_id(0)] *= 3;
}
