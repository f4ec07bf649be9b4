/* Reads two buffers and writes one, so bandwidth limits it. */
__kernel void $hint $name(__global const $stored *x, __global $stored *y)
{
    size_t i = get_global_id(0);
    y[i] = $result;
}
