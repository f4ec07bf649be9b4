/* One spelling of loading and storing halves. The first two kernels check it, and the stencil times it. */
__kernel void widen(__global const $half *h, __global float *x) { int i = get_global_id(0); x[i] = $load(h[i]); }
__kernel void narrow(__global const float *x, __global $half *h) { int i = get_global_id(0); h[i] = $store(x[i]); }
__kernel void smooth(__global const $half *a, __global $half *b)
{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1, n = $side + 2;
    b[row * n + column] = $store(0.25f * ($load(a[row * n + column - 1]) + $load(a[row * n + column + 1])
                                   + $load(a[(row - 1) * n + column]) + $load(a[(row + 1) * n + column])));
}
