// The enthalpy and the pressure of a burning gas, from the partial densities of its species. The coefficients are
// round figures of a plausible size.
__kernel void mixture(
    __global const double *n2, __global const double *o2, __global const double *h2o,
    __global const double *co2, __global const double *co, __global const double *ar,
    __global const double *ch4, __global const double *oh, __global const double *h2,
    __global const double *no, __global const double *o, __global const double *h,
    __global const double *ho2, __global const double *kelvins, __global double *enthalpy,
    __global double *pressure)
{
    size_t i = get_global_id(0);
    double t = 0.0009765625 * kelvins[i];
    double of_n2 = n2[i] * (1.0 + 0.125 * t);
    double of_o2 = o2[i] * (0.875 + 0.15625 * t);
    double of_h2o = h2o[i] * (1.75 + 0.5 * t);
    double of_co2 = co2[i] * (0.875 + 0.3125 * t);
    double of_co = co[i] * (1.0 + 0.15625 * t);
    double of_ar = ar[i] * (0.5 + 0.015625 * t);
    double of_ch4 = ch4[i] * (2.0 + 2.5 * t);
    double of_oh = oh[i] * (1.75 + 0.125 * t);
    double of_h2 = h2[i] * (14.0 + 1.0 * t);
    double of_no = no[i] * (1.0 + 0.15625 * t);
    double of_o = o[i] * (1.375 + 0.03125 * t);
    double of_h = h[i] * (20.5 + 0.0625 * t);
    double of_ho2 = ho2[i] * (1.0 + 0.375 * t);
    double capacity = of_n2 + of_o2 + of_h2o + of_co2 + of_co + of_ar + of_ch4
        + of_oh + of_h2 + of_no + of_o + of_h + of_ho2;
    double moles = 0.03515625 * n2[i] + 0.03125 * o2[i] + 0.0546875 * h2o[i]
        + 0.0234375 * co2[i] + 0.03515625 * co[i] + 0.025390625 * ar[i]
        + 0.0625 * ch4[i] + 0.05859375 * oh[i] + 0.5 * h2[i]
        + 0.033203125 * no[i] + 0.0625 * o[i] + 1.0 * h[i]
        + 0.029296875 * ho2[i];
    enthalpy[i] = capacity * t;
    pressure[i] = 8.5 * moles * t;
}
