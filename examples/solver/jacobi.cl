// One Jacobi sweep for the screened Poisson equation (4 + screening) u - (its four neighbours) = source.
__kernel void sweep(__global const double *u, __global double *next, __global const double *source,
                    double screening, int n)
{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1;
    double around = u[row * n + column - 1] + u[row * n + column + 1]
                  + u[(row - 1) * n + column] + u[(row + 1) * n + column];
    next[row * n + column] = (source[row * n + column] + around) / (4.0 + screening);
}

// The largest change in each row.
__kernel void compare(__global const double *u, __global const double *next, __global double *changes, int n)
{
    int row = get_global_id(0);
    double largest = 0.0;
    for (int column = 0; column < n; column++)
        largest = fmax(largest, fabs(next[row * n + column] - u[row * n + column]));
    changes[row] = largest;
}
