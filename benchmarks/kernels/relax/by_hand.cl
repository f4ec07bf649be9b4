#if ITEMS == 1
__kernel void relax(__global short *now, __global const short *target, float rate)
{
    size_t i = get_global_id(0);
    short a = now[i], b = target[i];
    now[i] = encoded(a + rate * (b - a), LESSER(a, b));
}
#else
WIDE relax(__global short *now, __global const short *target, float rate)
{
    for (size_t i = ITEMS * get_global_id(0), end = i + ITEMS; i < end; i += 16) {
        short16 a = LOAD(now + i), b = LOAD(target + i);
        float16 x = convert_float16(a);
        store16(now + i, encoded16(x + rate * (convert_float16(b) - x), LESSER(a, b)), false);
    }
}
#endif
