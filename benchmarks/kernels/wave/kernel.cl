// One leapfrog step of the acoustic wave equation.
__kernel void wave(__global const double *now, __global const double *before, __global const double *speed,
                   __global double *next, int n)
{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1, at = row * n + column;
    double centre = now[at];
    double laplacian = now[at - 1] + now[at + 1] + now[at - n] + now[at + n] - 4.0 * centre;
    double step = 0.625 * speed[at];
    next[at] = 2.0 * centre - before[at] + step * step * laplacian;
}
