// Cells of fuel that warm up slowly and then ignite. Early errors stay small until the ignition magnifies them.
__kernel void burn(__global double *heat, __global double *fuel, __global const double *reactivity,
                   __global const double *cooling, double dt)
{
    size_t i = get_global_id(0);
    double now = heat[i], left = fuel[i];
    double rate = reactivity[i] * now * now * left;
    heat[i] = now + dt * (rate - cooling[i] * now);
    fuel[i] = left - dt * rate;
}
