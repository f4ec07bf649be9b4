__kernel void blend(__global const double *x, __global double *y, double a)
{
    int i = get_global_id(0);
    y[i] = a * x[i] + y[i];
}
