// The pull of all bodies on each, summed directly.
__kernel void pull(__global const double *x, __global const double *y, __global const double *mass,
                   __global double *force_x, __global double *force_y, double softening, int n)
{
    int i = get_global_id(0);
    double sum_x = 0.0, sum_y = 0.0;
    for (int j = 0; j < n; j++) {
        double dx = x[j] - x[i], dy = y[j] - y[i];
        double inverse = rsqrt(dx * dx + dy * dy + softening);
        double strength = mass[j] * inverse * inverse * inverse;
        sum_x += strength * dx;
        sum_y += strength * dy;
    }
    force_x[i] = sum_x;
    force_y[i] = sum_y;
}
