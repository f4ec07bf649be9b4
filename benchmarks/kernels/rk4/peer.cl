__kernel void rk4(__global const T_y *y, __global const T_k1 *k1, __global const T_k2 *k2,
                  __global const T_k3 *k3, __global const T_k4 *k4, __global T_next *next)
{
    size_t i = get_global_id(0);
    LET(middle, V(k2[i]) + V(k3[i]));
    LET(slope, V(k1[i]) + 2.0f * V(middle) + V(k4[i]));
    next[i] = TO(T_next, V(y[i]) + 0.03125f * V(slope));
}
