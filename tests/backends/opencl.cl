/* The contract's kernels. Each language that a back end runs needs a file with the same ones. */
#ifndef FACTOR
#define FACTOR 1
#endif

__kernel void scale(__global const float *x, __global float *y, float by)
{
    y[get_global_id(0)] = FACTOR * by * x[get_global_id(0)];
}

/* Each work-item of a 2-D launch writes the number of its work-group. */
__kernel void groups(__global int *out)
{
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_group_id(1) * get_num_groups(0) + get_group_id(0);
}

__kernel void reverse_groups(__global int *values, __local int *shared)
{
    shared[get_local_id(0)] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)];
}

__kernel void spin(__global float *x, int rounds)
{
    for (int i = 0; i < rounds; i++) x[0] = 0.5f * x[0] + 1;
}

/* Each work-item reads the first channel of the pixel to its right. */
__kernel void shift(__read_only image2d_t image, sampler_t sampler, __global float *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    out[y * get_global_size(0) + x] = read_imagef(image, sampler, (int2)(x + 1, y)).x;
}
