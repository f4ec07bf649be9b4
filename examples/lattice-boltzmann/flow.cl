// One step of the D2Q9 lattice Boltzmann method on a periodic n x n grid: stream, then relax towards equilibrium.
// The populations are in kg/m³. `straight` has those that move east, north, west and south, and `diagonal` those
// that move north-east, north-west, south-west and south-east.
float relaxed(float population, float weighted_density, float along, float speed_squared, float omega)
{
    float equilibrium = weighted_density * (1.0f + 3.0f * along + 4.5f * along * along - 1.5f * speed_squared);
    return population + omega * (equilibrium - population);
}

__kernel void flow(__global const float *rest, __global const float *straight, __global const float *diagonal,
                   __global float *next_rest, __global float *next_straight, __global float *next_diagonal,
                   float omega, int n)
{
    int x = get_global_id(0), y = get_global_id(1), cells = n * n;
    int west = x > 0 ? x - 1 : n - 1, east = x < n - 1 ? x + 1 : 0;
    int row = y * n, south = (y > 0 ? y - 1 : n - 1) * n, north = (y < n - 1 ? y + 1 : 0) * n;

    float f0 = rest[row + x];
    float e = straight[row + west], no = straight[cells + south + x];
    float w = straight[2 * cells + row + east], so = straight[3 * cells + north + x];
    float ne = diagonal[south + west], nw = diagonal[cells + south + east];
    float sw = diagonal[2 * cells + north + east], se = diagonal[3 * cells + north + west];

    float density = f0 + (e + no + w + so) + (ne + nw + sw + se);
    float u = ((e - w) + (ne - nw) + (se - sw)) / density, v = ((no - so) + (ne - se) + (nw - sw)) / density;
    float squared = u * u + v * v;

    next_rest[row + x] = relaxed(f0, density * (4.0f / 9.0f), 0.0f, squared, omega);
    next_straight[row + x] = relaxed(e, density / 9.0f, u, squared, omega);
    next_straight[cells + row + x] = relaxed(no, density / 9.0f, v, squared, omega);
    next_straight[2 * cells + row + x] = relaxed(w, density / 9.0f, -u, squared, omega);
    next_straight[3 * cells + row + x] = relaxed(so, density / 9.0f, -v, squared, omega);
    next_diagonal[row + x] = relaxed(ne, density / 36.0f, u + v, squared, omega);
    next_diagonal[cells + row + x] = relaxed(nw, density / 36.0f, v - u, squared, omega);
    next_diagonal[2 * cells + row + x] = relaxed(sw, density / 36.0f, -u - v, squared, omega);
    next_diagonal[3 * cells + row + x] = relaxed(se, density / 36.0f, u - v, squared, omega);
}
