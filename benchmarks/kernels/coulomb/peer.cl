__kernel void coulomb(__global const T_points *points, __global const T_charges *charges,
                      __global T_potential *potential, int count)
{
    int i = get_global_id(0), n = get_global_size(0);
    LET(sum, 0.0f);
    for (int k = 0; k < count; k++) {
        LET(dx, V(points[i]) - V(charges[3 * k]));
        LET(dy, V(points[n + i]) - V(charges[3 * k + 1]));
        LET(inverse, rsqrt(V(dx) * V(dx) + V(dy) * V(dy) + 0.0625f));
        sum = TO(T_sum, V(sum) + V(charges[3 * k + 2]) * V(inverse));
    }
    potential[i] = TO(T_potential, sum);
}
