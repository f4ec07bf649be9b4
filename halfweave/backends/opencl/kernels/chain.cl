/* Multiplies and adds in registers, so arithmetic limits it. */
__kernel void $hint $name(__global const $scalar *given, __global $type *out, int rounds)
{
    $type a = given[0], b = given[1], $starts;
    for (int round = 0; round < rounds; round++) { $steps }
    out[get_global_id(0)] = $total;
}
