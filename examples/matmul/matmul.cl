// c += a * b for n x n matrices, written the plain way: the sum goes straight into global memory.
__kernel void matmul(__global const double *a, __global const double *b, __global double *c, int n)
{
    int column = get_global_id(0), row = get_global_id(1);
    for (int k = 0; k < n; k++)
        c[row * n + column] += a[row * n + k] * b[k * n + column];
}
