#if ITEMS == 1
__kernel void diffuse(__global const short *u, __global short *v, float rate, int side)
{
    size_t at = (get_global_id(1) + 1) * side + get_global_id(0) + 1;
    int centre = u[at], west = u[at - 1], east = u[at + 1], north = u[at - side], south = u[at + side];
    int least = LESSER(LESSER(LESSER(west, east), LESSER(north, south)), centre);
    v[at] = encoded((1 - 4 * rate) * centre + rate * (west + east + north + south), least);
}
#else
WIDE diffuse(__global const short *u, __global short *v, float rate, int side)
{
    size_t at = (get_global_id(1) + 1) * side + ITEMS * get_global_id(0) + 1;
    for (size_t end = at + ITEMS; at < end; at += 16) {
        short16 centre = LOAD(u + at), west = LOAD(u + at - 1), east = LOAD(u + at + 1);
        short16 north = LOAD(u + at - side), south = LOAD(u + at + side);
        short16 least = LESSER(LESSER(LESSER(west, east), LESSER(north, south)), centre);
        int16 around = convert_int16(west) + convert_int16(east) + convert_int16(north) + convert_int16(south);
        float16 next = (1 - 4 * rate) * convert_float16(centre) + rate * convert_float16(around);
        store16(v + at, encoded16(next, least), true);
    }
}
#endif
