// The last stage of the classical Runge-Kutta method, with a step of 3/16.
__kernel void rk4(__global const double *y, __global const double *k1, __global const double *k2,
                  __global const double *k3, __global const double *k4, __global double *next)
{
    size_t i = get_global_id(0);
    double middle = k2[i] + k3[i];
    double slope = k1[i] + 2.0 * middle + k4[i];
    next[i] = y[i] + 0.03125 * slope;
}
