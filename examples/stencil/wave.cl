// One leapfrog step of the acoustic wave equation on the interior of an n x n grid.
// `before` holds the field of two steps ago, and becomes the next one.
__kernel void wave(__global const double *now, __global double *before, __global const double *speed,
                   double courant, int n)
{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1;
    double centre = now[row * n + column];
    double laplacian = now[row * n + column - 1] + now[row * n + column + 1]
                     + now[(row - 1) * n + column] + now[(row + 1) * n + column] - 4.0 * centre;
    double step = courant * speed[row * n + column];
    before[row * n + column] = 2.0 * centre - before[row * n + column] + step * step * laplacian;
}
