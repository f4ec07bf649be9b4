/* fixed16 as a person would write it. Both kernels are linear and keep the range, so they compute on the codes
   themselves, with no scale or offset. The reserved code still spreads, and a result out of range still gets it. */
#define WIDE __kernel __attribute__((vec_type_hint(float16))) void
typedef short16 __attribute__((aligned(2))) loose;
#define LOAD(from) (*(__global const loose *)(from))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))

short encoded(float x, int least_code)
{
    uint steps = as_uint(x + 12582912.0f) - (0x4b400000u - 32767);
    return LESSER(steps | (least_code + 32767) >> 31, 65535u) - 32767;
}

short16 encoded16(float16 x, short16 least_codes)
{
    uint16 steps = as_uint16(x + 12582912.0f) - (0x4b400000u - 32767), beyond = 65535;
    short16 codes = convert_short16(LESSER(steps, beyond)) - (short)32767;
    return least_codes == (short)-32768 ? least_codes : codes;
}

void store16(__global short *to, short16 codes, bool past_caches)
{
    if (past_caches && (size_t)to % 32 == 0)
        __builtin_nontemporal_store(codes, (__global short16 *)to);
    else
        *(__global loose *)to = codes;
}
