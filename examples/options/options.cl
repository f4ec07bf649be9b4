typedef struct {
    double spot, strike, years;
} Option;

double normal_cdf(double x)
{
    return 0.5 * erfc(-x * M_SQRT1_2);
}

// Black-Scholes prices of European calls and puts.
__kernel void price(__global const Option *options, __global double *call, __global double *put,
                    double rate, double volatility)
{
    int i = get_global_id(0);
    double spread = volatility * sqrt(options[i].years);
    double discounted = options[i].strike * exp(-rate * options[i].years);
    double d1 = log(options[i].spot / discounted) / spread + 0.5 * spread;
    double value = options[i].spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    call[i] = value;
    put[i] = value - options[i].spot + discounted;
}
