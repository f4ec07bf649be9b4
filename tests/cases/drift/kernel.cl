// Each step moves a particle by less than half's spacing, so in half it soon stands still.
__kernel void advect(__global double *position, __global const double *speed, double dt)
{
    size_t particle = get_global_id(0);
    double x = position[particle];
    double drag = 1 - 0.1 * x * x;
    position[particle] = x + dt * speed[particle] * drag;
}
