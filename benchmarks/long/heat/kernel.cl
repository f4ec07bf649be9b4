// One explicit step of heat conduction in a block with sources, whose faces lose heat to the air.
__kernel void heat(__global const float *now, __global const float *power, __global float *next,
                   float across, float upwards, float loss, float air, int nx, int ny, int nz)
{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int at = (z * ny + y) * nx + x, plane = nx * ny;
    float centre = now[at];
    float west = now[x > 0 ? at - 1 : at], east = now[x < nx - 1 ? at + 1 : at];
    float south = now[y > 0 ? at - nx : at], north = now[y < ny - 1 ? at + nx : at];
    float below = now[z > 0 ? at - plane : at], above = now[z < nz - 1 ? at + plane : at];
    float sideways = west + east + south + north - 4.0f * centre;
    next[at] = centre + across * sideways + upwards * (below + above - 2.0f * centre) + power[at] + loss * (air - centre);
}
