__kernel void follow(__global const double *target, __global double *value)
{
    size_t i = get_global_id(0);
    value[i] = 0.9 * value[i] + 0.1 * target[i];
}
