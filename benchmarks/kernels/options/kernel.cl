// Black-Scholes prices of European calls, at a rate of 1/32 and a volatility of 1/4. The logistic function stands in
// for the normal distribution.
__kernel void options(__global const double *spot, __global const double *strike, __global const double *years,
                      __global double *call)
{
    int i = get_global_id(0);
    double spread = 0.25 * sqrt(years[i]);
    double discounted = strike[i] * exp(-0.03125 * years[i]);
    double d1 = log(spot[i] / discounted) / spread + 0.5 * spread;
    call[i] = spot[i] / (1.0 + exp(-1.703125 * d1)) - discounted / (1.0 + exp(-1.703125 * (d1 - spread)));
}
