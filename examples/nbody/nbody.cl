// The gravitational acceleration of each body, from all the others. Each group shares a tile of them.
// A body is its position in xyz and its mass in w.
__kernel void accelerate(__global const double4 *bodies, __global double4 *acceleration,
                         __local double4 *tile, double softening, int n)
{
    int me = get_global_id(0), lane = get_local_id(0), width = get_local_size(0);
    double4 own = bodies[me];
    double ax = 0.0, ay = 0.0, az = 0.0;
    for (int start = 0; start < n; start += width) {
        tile[lane] = bodies[start + lane];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int other = 0; other < width; other++) {
            double dx = tile[other].x - own.x, dy = tile[other].y - own.y, dz = tile[other].z - own.z;
            double inverse = rsqrt(dx * dx + dy * dy + dz * dz + softening);
            double pull = tile[other].w * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    acceleration[me] = (double4)(ax, ay, az, 0.0);
}
