__kernel void wave(__global const T_now *now, __global const T_before *before, __global const T_speed *speed,
                   __global T_next *next, int n)
{
    int column = get_global_id(0) + 1, row = get_global_id(1) + 1, at = row * n + column;
    LET(centre, now[at]);
    LET(laplacian, V(now[at - 1]) + V(now[at + 1]) + V(now[at - n]) + V(now[at + n]) - 4.0f * V(centre));
    LET(step, 0.625f * V(speed[at]));
    next[at] = TO(T_next, 2.0f * V(centre) - V(before[at]) + V(step) * V(step) * V(laplacian));
}
