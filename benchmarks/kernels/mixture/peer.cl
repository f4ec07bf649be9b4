__kernel void mixture(
    __global const T_n2 *n2, __global const T_o2 *o2, __global const T_h2o *h2o,
    __global const T_co2 *co2, __global const T_co *co, __global const T_ar *ar,
    __global const T_ch4 *ch4, __global const T_oh *oh, __global const T_h2 *h2,
    __global const T_no *no, __global const T_o *o, __global const T_h *h,
    __global const T_ho2 *ho2, __global const T_kelvins *kelvins, __global T_enthalpy *enthalpy,
    __global T_pressure *pressure)
{
    size_t i = get_global_id(0);
    LET(t, 0.0009765625f * V(kelvins[i]));
    LET(of_n2, V(n2[i]) * (1.0f + 0.125f * V(t)));
    LET(of_o2, V(o2[i]) * (0.875f + 0.15625f * V(t)));
    LET(of_h2o, V(h2o[i]) * (1.75f + 0.5f * V(t)));
    LET(of_co2, V(co2[i]) * (0.875f + 0.3125f * V(t)));
    LET(of_co, V(co[i]) * (1.0f + 0.15625f * V(t)));
    LET(of_ar, V(ar[i]) * (0.5f + 0.015625f * V(t)));
    LET(of_ch4, V(ch4[i]) * (2.0f + 2.5f * V(t)));
    LET(of_oh, V(oh[i]) * (1.75f + 0.125f * V(t)));
    LET(of_h2, V(h2[i]) * (14.0f + 1.0f * V(t)));
    LET(of_no, V(no[i]) * (1.0f + 0.15625f * V(t)));
    LET(of_o, V(o[i]) * (1.375f + 0.03125f * V(t)));
    LET(of_h, V(h[i]) * (20.5f + 0.0625f * V(t)));
    LET(of_ho2, V(ho2[i]) * (1.0f + 0.375f * V(t)));
    LET(capacity, V(of_n2) + V(of_o2) + V(of_h2o) + V(of_co2) + V(of_co) + V(of_ar) + V(of_ch4)
        + V(of_oh) + V(of_h2) + V(of_no) + V(of_o) + V(of_h) + V(of_ho2));
    LET(moles, 0.03515625f * V(n2[i]) + 0.03125f * V(o2[i]) + 0.0546875f * V(h2o[i])
        + 0.0234375f * V(co2[i]) + 0.03515625f * V(co[i]) + 0.025390625f * V(ar[i])
        + 0.0625f * V(ch4[i]) + 0.05859375f * V(oh[i]) + 0.5f * V(h2[i])
        + 0.033203125f * V(no[i]) + 0.0625f * V(o[i]) + 1.0f * V(h[i])
        + 0.029296875f * V(ho2[i]));
    enthalpy[i] = TO(T_enthalpy, V(capacity) * V(t));
    pressure[i] = TO(T_pressure, 8.5f * V(moles) * V(t));
}
