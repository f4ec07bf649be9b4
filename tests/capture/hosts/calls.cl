#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
#include "calls.h"

__kernel void axpy(__global const double *x, __global double *y, double a)
{
    size_t i = get_global_id(0);
    y[i] = y[i] + a * x[i] + SHIFT;
}

__kernel void smooth(__global const double *from, __global double *to)
{
    size_t i = get_global_id(0), n = get_global_size(0);
    to[i] = (from[i] + from[(i + 1) % n]) / 2;
}

__kernel void sum(__global const double *terms, __global double *sums, __local double *scratch)
{
    scratch[get_local_id(0)] = terms[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        double total = 0;
        for (size_t at = 0; at < get_local_size(0); at++)
            total += scratch[at];
        sums[get_group_id(0)] = total;
    }
}

__kernel void move(__global Particle *particles, Settings settings)
{
    size_t i = get_global_id(0);
    particles[i].position += settings.steps * settings.dt * particles[i].speed;
    particles[i].id += 1;
}

__kernel void sample(__read_only image2d_t picture, sampler_t sampler, __global double *row)
{
    int i = get_global_id(0);
    row[i] = read_imagef(picture, sampler, (int2)(i % 8, i / 8)).y;
}
