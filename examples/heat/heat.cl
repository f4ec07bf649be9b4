// One explicit step of heat conduction in an insulated n x n plate, in SI units.
__kernel void conduct(__global const float *temperature, __global float *next, __global const float *diffusivity,
                      float seconds, float spacing, int n)
{
    int column = get_global_id(0), row = get_global_id(1);
    int at = row * n + column;
    float centre = temperature[at];
    float west = column > 0 ? temperature[at - 1] : centre;
    float east = column < n - 1 ? temperature[at + 1] : centre;
    float north = row > 0 ? temperature[at - n] : centre;
    float south = row < n - 1 ? temperature[at + n] : centre;
    float curvature = ((west - centre) + (east - centre) + (north - centre) + (south - centre)) / (spacing * spacing);
    next[at] = centre + seconds * diffusivity[at] * curvature;
}
