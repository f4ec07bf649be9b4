/* The four operations in half. */
__kernel void compute(__global const half *a, __global const half *b, __global half *out)
{
    int i = get_global_id(0), n = get_global_size(0);
    out[i] = a[i] + b[i], out[n + i] = a[i] - b[i], out[2 * n + i] = a[i] * b[i], out[3 * n + i] = a[i] / b[i];
}
