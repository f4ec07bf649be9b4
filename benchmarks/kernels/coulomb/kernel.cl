// The potential at each of some points in a plane, from charges of both signs above it.
__kernel void coulomb(__global const double *points, __global const double *charges, __global double *potential,
                      int count)
{
    int i = get_global_id(0), n = get_global_size(0);
    double sum = 0.0;
    for (int k = 0; k < count; k++) {
        double dx = points[i] - charges[3 * k], dy = points[n + i] - charges[3 * k + 1];
        double inverse = rsqrt(dx * dx + dy * dy + 0.0625);
        sum += charges[3 * k + 2] * inverse;
    }
    potential[i] = sum;
}
