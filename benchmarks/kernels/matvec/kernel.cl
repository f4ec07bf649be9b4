// y = (a + 1/64 b) x + bias, for matrices that are stored by columns.
__kernel void matvec(__global const double *a, __global const double *b, __global const double *x,
                     __global const double *bias, __global double *y, int columns)
{
    int row = get_global_id(0), rows = get_global_size(0);
    double sum = 0.0;
    for (int column = 0; column < columns; column++) {
        double entry = a[column * rows + row] + 0.015625 * b[column * rows + row];
        sum += entry * x[column];
    }
    y[row] = sum + bias[row];
}
