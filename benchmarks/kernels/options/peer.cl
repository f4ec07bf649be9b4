__kernel void options(__global const T_spot *spot, __global const T_strike *strike, __global const T_years *years,
                      __global T_call *call)
{
    int i = get_global_id(0);
    LET(spread, 0.25f * sqrt(V(years[i])));
    LET(discounted, V(strike[i]) * exp(-0.03125f * V(years[i])));
    LET(d1, log(V(spot[i]) / V(discounted)) / V(spread) + 0.5f * V(spread));
    call[i] = TO(T_call, V(spot[i]) / (1.0f + exp(-1.703125f * V(d1)))
                         - V(discounted) / (1.0f + exp(-1.703125f * (V(d1) - V(spread)))));
}
