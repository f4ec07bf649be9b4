__kernel void diffuse(__global const float *u, __global float *v, float rate, int side)
{
    size_t at = (get_global_id(1) + 1) * side + get_global_id(0) + 1;
    float centre = u[at];
    v[at] = centre + rate * (u[at - 1] + u[at + 1] + u[at - side] + u[at + side] - 4 * centre);
}
