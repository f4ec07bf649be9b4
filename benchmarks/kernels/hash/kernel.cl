// Integer work that no format can speed up. Its few floating-point operations cost nothing beside that.
__kernel void hash(__global const float *weights, __global float *out, float scale, float shift)
{
    uint state = get_global_id(0);
    for (int round = 0; round < 400; round++) {
        state = state * 1664525u + 1013904223u;
        state ^= state >> 15;
    }
    float uniform = (state >> 8) / 16777216.0f;
    float weighted = weights[get_global_id(0)] * uniform;
    out[get_global_id(0)] = scale * weighted + shift;
}
