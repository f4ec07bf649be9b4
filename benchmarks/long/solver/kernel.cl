// Jacobi iterations for a screened Poisson equation with varying coefficients, and the size of their last step.
__kernel void relax(__global const double *guess, __global const double *right, __global const double *diagonal,
                    __global double *better, int n)
{
    int at = (get_global_id(1) + 1) * n + get_global_id(0) + 1;
    double around = guess[at - 1] + guess[at + 1] + guess[at - n] + guess[at + n];
    better[at] = (right[at] + around) / diagonal[at];
}

__kernel void largest_step(__global const double *guess, __global const double *before, __global double *of_rows, int n)
{
    int row = get_global_id(0);
    double largest = 0.0;
    for (int column = 0; column < n; column++) {
        double step = guess[row * n + column] - before[row * n + column];
        largest = fmax(largest, fabs(step));
    }
    of_rows[row] = largest;
}
