// The API page's example: scale a vector.
__kernel void scale(__global const float *x, __global float *y, float by)
{
    int i = get_global_id(0);
    y[i] = by * x[i];
}
