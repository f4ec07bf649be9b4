__kernel void relax(__global float *now, __global const float *target, float rate)
{
    size_t i = get_global_id(0);
    now[i] += rate * (target[i] - now[i]);
}
